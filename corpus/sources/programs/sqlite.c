// SQLite as one module. It runs a script, and prints each row and each error.
#define SQLITE_ENABLE_MATH_FUNCTIONS
#include <sqlite3.c>

int main(int count, char **arguments) {
  static char script[1 << 16];
  FILE *file = fopen(arguments[1], "r");
  sqlite3 *database;
  if (!file || !fread(script, 1, sizeof script - 1, file) || sqlite3_open("", &database))
    return 1;
  for (const char *rest = script; *rest;) {
    sqlite3_stmt *statement;
    if (sqlite3_prepare_v2(database, rest, -1, &statement, &rest)) {
      fprintf(stderr, "%s\n", sqlite3_errmsg(database));
      return 1;
    }
    while (statement && sqlite3_step(statement) == SQLITE_ROW) {
      for (int column = 0; column < sqlite3_column_count(statement); column++) {
        const char *text = (const char *)sqlite3_column_text(statement, column);
        printf("%s|", text ? text : "NULL");
      }
      puts("");
    }
    if (sqlite3_finalize(statement))
      printf("error: %s\n", sqlite3_errmsg(database));
  }
  return sqlite3_close(database);
}
