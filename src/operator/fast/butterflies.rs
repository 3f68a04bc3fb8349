//! Sums and differences of four values at a time: the steps of the Walsh-Hadamard transform.
//! Both versions give the same bits.
#![allow(
    unsafe_code,
    reason = "the compiler does not find these shuffles by itself, and intrinsics are unsafe to call"
)]

use bytemuck::Pod;

pub trait Butterflies: Copy + Sync {
    /// Four `f64`.
    type Register: Pod;

    /// (a + b, a − b).
    fn between(self, a: Self::Register, b: Self::Register) -> (Self::Register, Self::Register);

    /// The transform of four values.
    fn within(self, values: &[f64; 4]) -> Self::Register;
}

#[derive(Clone, Copy)]
pub struct Portable;

impl Butterflies for Portable {
    type Register = [f64; 4];

    #[inline(always)]
    fn between(self, a: [f64; 4], b: [f64; 4]) -> ([f64; 4], [f64; 4]) {
        (std::array::from_fn(|i| a[i] + b[i]), std::array::from_fn(|i| a[i] - b[i]))
    }

    #[inline(always)]
    fn within(self, &[a, b, c, d]: &[f64; 4]) -> [f64; 4] {
        let [a, b, c, d] = [a + c, b + d, a - c, b - d];
        [a + b, a - b, c + d, c - d]
    }
}

#[cfg(target_arch = "x86_64")]
pub use avx2::Avx2;

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use super::Butterflies;
    use crate::simd::InstructionSet;
    use std::arch::x86_64::{__m256d, _mm256_add_pd, _mm256_fmadd_pd, _mm256_permute_pd, _mm256_set_m128d};

    /// Takes differences as a + (−1)·b, which keeps the multipliers as busy as the adders.
    /// It exists only on a processor that has AVX2 and FMA.
    #[derive(Clone, Copy)]
    pub struct Avx2 {
        minus: __m256d,
        minus_in_upper_half: __m256d,
        minus_in_odd_lanes: __m256d,
    }

    impl Avx2 {
        pub fn if_chosen() -> Option<Self> {
            // The compiler must not see the signs, or it would turn the products back into sums.
            let signs = std::hint::black_box([[-1.0; 4], [1.0, 1.0, -1.0, -1.0], [1.0, -1.0, 1.0, -1.0f64]]);
            let [minus, minus_in_upper_half, minus_in_odd_lanes] = signs.map(bytemuck::cast);
            InstructionSet::current().has_avx2().then_some(Self { minus, minus_in_upper_half, minus_in_odd_lanes })
        }
    }

    impl Butterflies for Avx2 {
        type Register = __m256d;

        #[inline(always)]
        fn between(self, a: __m256d, b: __m256d) -> (__m256d, __m256d) {
            // SAFETY: `self` exists, so the processor has these instructions.
            unsafe { (_mm256_add_pd(a, b), _mm256_fmadd_pd(self.minus, b, a)) }
        }

        #[inline(always)]
        fn within(self, &[a, b, c, d]: &[f64; 4]) -> __m256d {
            let (low, high) = (bytemuck::cast([a, b]), bytemuck::cast([c, d]));
            // SAFETY: as above.
            unsafe {
                // Loading each half twice over spares a shuffle across the register's halves.
                let halves =
                    _mm256_fmadd_pd(self.minus_in_upper_half, _mm256_set_m128d(high, high), _mm256_set_m128d(low, low));
                _mm256_fmadd_pd(self.minus_in_odd_lanes, halves, _mm256_permute_pd::<0b0101>(halves))
            }
        }
    }
}
