func.func @entry(%n: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %ub = arith.index_cast %n : i32 to index
  %a = memref.alloca() : memref<i32>
  %b = memref.alloca() : memref<i32>
  %pairs = memref.alloca() : memref<2xvector<4xi32>>
  memref.store %zero, %a[] : memref<i32>
  memref.store %one, %b[] : memref<i32>
  %r:2 = scf.for %i = %c0 to %ub step %c1 iter_args(%x = %a, %y = %b) -> (memref<i32>, memref<i32>) {
    %u = memref.load %x[] : memref<i32>
    %v = memref.load %y[] : memref<i32>
    %s = arith.addi %u, %v : i32
    memref.store %s, %x[] : memref<i32>
    scf.yield %y, %x : memref<i32>, memref<i32>
  }
  %fib = memref.load %r#0[] : memref<i32>
  %lanes = vector.splat %fib : vector<4xi32>
  memref.store %lanes, %pairs[%c1] : memref<2xvector<4xi32>>
  %again = memref.load %pairs[%c1] : memref<2xvector<4xi32>>
  %sum = vector.reduction <add>, %again : vector<4xi32> into i32
  return %sum : i32
}
