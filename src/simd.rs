//! Run-time choice of the vector instructions.
//!
//! Most kernels are plain Rust over fixed-size arrays, compiled once per instruction set. Rust never
//! fuses or reorders floating-point operations, so every set gives the same bits. Products with stored
//! matrices have kernels of their own for each set, and differ in their rounding as BLAS's kernels do.
#![allow(unsafe_code)] // Calling a `target_feature` function needs it.

use std::cell::Cell;
use std::sync::{LazyLock, OnceLock};

/// From the narrowest to the widest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum InstructionSet {
    Portable,
    Avx2,
    Avx512,
    /// With the products of bytes.
    Avx512Vnni,
}

/// The widest set, or the one named by `SEMIAMP_SIMD` if the processor has it.
static OWN: LazyLock<InstructionSet> = LazyLock::new(|| {
    let sets = InstructionSet::available();
    let wanted = std::env::var("SEMIAMP_SIMD").unwrap_or_default();
    *sets.iter().find(|set| format!("{set:?}").to_lowercase() == wanted).unwrap_or(&sets[sets.len() - 1])
});

/// The narrowest set of any rank, once they have agreed.
static AGREED: OnceLock<InstructionSet> = OnceLock::new();

thread_local! {
    static FORCED: Cell<Option<InstructionSet>> = const { Cell::new(None) };
}

impl InstructionSet {
    /// Those that this processor can run, in order.
    fn available() -> Vec<Self> {
        let mut sets = vec![Self::Portable];
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
            sets.push(Self::Avx2);
            if is_x86_feature_detected!("avx512f")
                && is_x86_feature_detected!("avx512dq")
                && is_x86_feature_detected!("avx512bw")
            {
                sets.push(Self::Avx512);
                if is_x86_feature_detected!("avx512vnni") {
                    sets.push(Self::Avx512Vnni);
                }
            }
        }
        sets
    }

    /// Always one of those available.
    pub fn current() -> Self {
        let chosen = *AGREED.get().unwrap_or_else(|| &OWN);
        if cfg!(test) { FORCED.get().unwrap_or(chosen) } else { chosen }
    }

    /// Makes all ranks use one set, given a way to find the `least` of their numbers. The precision of a square,
    /// the course of a solve and the plan of a run depend on the set, and ranks that differed in them would hang.
    pub fn agree(least: impl FnOnce(f64) -> f64) {
        let narrowest = least(f64::from(*OWN as u8));
        AGREED.get_or_init(|| Self::available()[narrowest as usize]);
    }

    pub fn has_avx2(self) -> bool {
        self >= Self::Avx2
    }

    pub fn has_avx512(self) -> bool {
        self >= Self::Avx512
    }
}

/// Wraps `work` for other threads, so that a set which a test has forced on this one holds there too.
#[cfg(test)]
pub fn with_forced_set<T, R>(work: impl Fn(T) -> R) -> impl Fn(T) -> R {
    let forced = FORCED.get();
    move |item| {
        let before = FORCED.replace(forced);
        let result = work(item);
        FORCED.set(before);
        result
    }
}

/// Runs `test` once with each instruction set forced on this thread and its tasks.
#[cfg(test)]
pub fn on_each_instruction_set(mut test: impl FnMut()) {
    for set in InstructionSet::available() {
        FORCED.set(Some(set));
        test();
    }
    FORCED.set(None);
}

/// Call this in a loop whose body already works on whole vectors. It emits no instruction, but keeps
/// the compiler from vectorising across the iterations too, which would only add shuffles.
#[inline(always)]
pub fn keep_iterations_apart() {
    std::hint::black_box(());
}

/// Evaluates an expression, as the body of a closure, compiled for the current instruction set.
/// Mark whatever it calls `#[inline(always)]`: only inlined code gets the wider instructions.
macro_rules! vectorise {
    ($kernel:expr) => {
        $crate::simd::vectorised(
            #[inline(always)]
            || $kernel,
        )
    };
}
pub(crate) use vectorise;

/// Runs an `#[inline(always)]` closure compiled for the current instruction set.
#[inline]
pub fn vectorised<R>(kernel: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2,fma")]
        fn avx2<R>(kernel: impl FnOnce() -> R) -> R {
            kernel()
        }
        #[target_feature(enable = "avx2,fma,avx512f,avx512dq")]
        fn avx512<R>(kernel: impl FnOnce() -> R) -> R {
            kernel()
        }
        match InstructionSet::current() {
            // SAFETY: `available` offers these sets only after detecting their features.
            InstructionSet::Avx512 | InstructionSet::Avx512Vnni => return unsafe { avx512(kernel) },
            // SAFETY: as above.
            InstructionSet::Avx2 => return unsafe { avx2(kernel) },
            InstructionSet::Portable => {}
        }
    }
    kernel()
}

/// Asks the second-level cache for what lies `ahead` places after `values`, whether or not anything does.
#[inline(always)]
pub fn prefetch<T>(values: &[T], ahead: usize) {
    const CACHE_LINE: usize = 64;
    for offset in (0..size_of_val(values)).step_by(CACHE_LINE) {
        let _address = values.as_ptr().wrapping_add(ahead).cast::<i8>().wrapping_add(offset);
        #[cfg(target_arch = "x86_64")]
        // SAFETY: a prefetch never faults, and every x86-64 processor has the instruction.
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(_address);
        }
    }
}
