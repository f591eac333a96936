// Collections, trait objects, threads, formatting and unwinding. It prints what each gives.
use std::collections::{BTreeMap, HashMap};
use std::fmt::Debug;
use std::sync::{Arc, Mutex};
use std::{panic, thread};

#[derive(Debug, Clone, PartialEq, PartialOrd)]
enum Term {
    Number(f64),
    Sum(Vec<Term>),
    Product(Box<Term>, Box<Term>),
}

impl Term {
    fn value(&self) -> f64 {
        match self {
            Term::Number(number) => *number,
            Term::Sum(terms) => terms.iter().map(Term::value).sum(),
            Term::Product(left, right) => left.value() * right.value(),
        }
    }
}

// Debian 12's rustc has no std::hint::black_box.
fn black_box<T: Copy>(value: T) -> T {
    unsafe { std::ptr::read_volatile(&value) }
}

struct Guard(u32);

impl Drop for Guard {
    fn drop(&mut self) {
        println!("dropping {} {}", self.0, thread::panicking());
    }
}

fn descend(depth: u32, list: &[u8]) -> u8 {
    let _guard = Guard(depth);
    if depth == 0 { list[black_box(9)] } else { descend(depth - 1, list) + 1 }
}

fn main() {
    let mut state = black_box(88172645463325252u64);
    let mut numbers: Vec<i32> = (0..2000)
        .map(|_| {
            state ^= state << 13;
            state ^= state >> 7;
            state = state.rotate_left(17).wrapping_mul(5);
            state as i32
        })
        .collect();
    numbers.sort_by(|a, b| (b % 1000).cmp(&(a % 1000)).then(a.cmp(b)));
    let mut hashed = HashMap::new();
    for number in &numbers {
        *hashed.entry(number.count_ones()).or_insert(0i64) += i64::from(*number);
    }
    println!("{:?} {:?}", &numbers[..4], hashed.into_iter().collect::<BTreeMap<_, _>>());

    let (a, x) = (numbers[0], black_box(2.5f64));
    println!("{:?} {} {}", a.checked_mul(a), a.saturating_add(i32::MAX), (x * 1e30) as i32);
    println!("{:.6} {:.6} {} {:e}", x.tan(), x.powi(3), x.max(f64::NAN), x.round());
    println!("{:?} {:?}", "12x".parse::<u8>(), "1.5e3".parse::<f32>());

    let term = Term::Product(
        Box::new(Term::Sum(vec![Term::Number(x), Term::Number(0.25)])),
        Box::new(Term::Number(-4.0)),
    );
    let things: [Box<dyn Debug>; 3] =
        [Box::new(term.clone()), Box::new("Größe".to_uppercase()), Box::new(term.value())];
    println!("{things:?} {:?}", term.partial_cmp(&Term::Number(1.0)));

    panic::set_hook(Box::new(|info| println!("panic at line {}", info.location().unwrap().line())));
    let caught = panic::catch_unwind(|| descend(2, &[1, 2, 3])).unwrap_err();
    println!("{:?}", caught.downcast_ref::<String>());

    let total = Arc::new(Mutex::new(0));
    let threads: Vec<_> = (1..4)
        .map(|step| {
            let total = Arc::clone(&total);
            thread::spawn(move || (0..1000).for_each(|_| *total.lock().unwrap() += step))
        })
        .collect();
    threads.into_iter().for_each(|thread| thread.join().unwrap());
    println!("{}", total.lock().unwrap());
}
