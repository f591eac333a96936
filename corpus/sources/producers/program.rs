//! Enums, trait objects, unwinding, atomics, wide integers and inline assembly.
use std::sync::atomic::{fence, AtomicUsize, Ordering};

static CALLS: AtomicUsize = AtomicUsize::new(0);

pub enum Token {
    Number(f64),
    Word(String),
    Pair { left: u8, right: i128 },
    End,
}

pub trait Weigh {
    fn weigh(&self) -> Option<u64>;
}

impl Weigh for Token {
    fn weigh(&self) -> Option<u64> {
        match self {
            Token::Number(x) => Some(-x.sqrt() as u64),
            Token::Word(word) => (word.len() as u64).checked_mul(31),
            Token::Pair { left, right } => Some((right >> left).rotate_left(5) as u64),
            Token::End => None,
        }
    }
}

pub fn boxed(word: &str) -> Vec<Box<dyn Weigh>> {
    vec![Box::new(Token::Word(word.to_owned())), Box::new(Token::End)]
}

pub fn total(items: Vec<Box<dyn Weigh>>) -> (u64, bool) {
    let seen = CALLS.fetch_add(1, Ordering::Relaxed);
    fence(Ordering::SeqCst);
    let first = CALLS.compare_exchange(seen, 0, Ordering::AcqRel, Ordering::Acquire).is_ok();
    (items.iter().filter_map(|item| item.weigh()).fold(0, u64::saturating_add), first)
}

pub fn scale(values: &mut [i32], by: i32) -> i32 {
    values.iter_mut().for_each(|value| *value = value.wrapping_mul(by));
    let mut last = values[3] / by;
    unsafe { std::arch::asm!("/* {0:e} */", inout(reg) last) };
    last
}
