//! The vector registers of x86-64 in which [`super::kernel`] adds up products.
#![allow(unsafe_code, reason = "intrinsics")]
#![allow(unsafe_op_in_unsafe_fn, reason = "every method is a few intrinsics under the trait's one condition")]

use bytemuck::Pod;
use ndarray::LinalgScalar;
use std::arch::x86_64::*;

/// The sums for one row of L and `LANES` rows of R.
///
/// Every method needs a processor that has the register's instructions, and pointers to `LANES` valid values.
pub trait Register: Copy {
    type Word: Copy;
    type Sum: LinalgScalar + Pod;
    /// `LANES` values of that type.
    type Sums: Copy;
    const LANES: usize;
    /// Those at the end of a sliver that hold no entries.
    const TRAILING_LINES: usize = 0;

    unsafe fn zero() -> Self;

    /// Of a line of R.
    unsafe fn load(words: *const Self::Word) -> Self;

    unsafe fn add_product(self, left: Self::Word, right: Self) -> Self;

    /// Two factors whose product is `weight` times the sums. The pointers are to the first trailing line of
    /// L, whose lines are `left_step` apart, and of R.
    unsafe fn finish(
        self,
        weight: Self::Sum,
        left: *const Self::Word,
        left_step: isize,
        right: *const Self::Word,
    ) -> (Self::Sums, Self::Sums);

    /// target ← target + values·factor.
    unsafe fn add_to(target: *mut Self::Sum, values: Self::Sums, factor: Self::Sums);
}

macro_rules! floating {
    ($register:ty, $real:ty, $splat:ident, $load:ident, $store:ident, $multiply_add:ident) => {
        impl Register for $register {
            type Word = $real;
            type Sum = $real;
            type Sums = Self;
            const LANES: usize = size_of::<Self>() / size_of::<$real>();

            #[inline(always)]
            unsafe fn zero() -> Self {
                $splat(0.0)
            }

            #[inline(always)]
            unsafe fn load(words: *const $real) -> Self {
                $load(words)
            }

            #[inline(always)]
            unsafe fn add_product(self, left: $real, right: Self) -> Self {
                $multiply_add($splat(left), right, self)
            }

            #[inline(always)]
            unsafe fn finish(self, weight: $real, _: *const $real, _: isize, _: *const $real) -> (Self, Self) {
                (self, $splat(weight))
            }

            #[inline(always)]
            unsafe fn add_to(target: *mut $real, values: Self, factor: Self) {
                $store(target, $multiply_add(values, factor, $load(target)));
            }
        }
    };
}

floating!(__m512d, f64, _mm512_set1_pd, _mm512_loadu_pd, _mm512_storeu_pd, _mm512_fmadd_pd);
floating!(__m512, f32, _mm512_set1_ps, _mm512_loadu_ps, _mm512_storeu_ps, _mm512_fmadd_ps);
floating!(__m256d, f64, _mm256_set1_pd, _mm256_loadu_pd, _mm256_storeu_pd, doubles_in_order);
floating!(__m256, f32, _mm256_set1_ps, _mm256_loadu_ps, _mm256_storeu_ps, singles_in_order);

/// a·b + c, which the compiler may not move past a load. A patch takes all 16 registers of AVX2, so one early load
/// would put a sum on the stack, and halve the speed.
macro_rules! multiply_add_in_order {
    ($name:ident, $register:ty, $instruction:literal) => {
        #[inline]
        #[target_feature(enable = "avx2,fma")]
        unsafe fn $name(a: $register, b: $register, mut c: $register) -> $register {
            std::arch::asm!($instruction, inout(ymm_reg) c, in(ymm_reg) a, in(ymm_reg) b, options(nostack, preserves_flags));
            c
        }
    };
}

multiply_add_in_order!(doubles_in_order, __m256d, "vfmadd231pd {}, {}, {}");
multiply_add_in_order!(singles_in_order, __m256, "vfmadd231ps {}, {}, {}");

/// VNNI multiplies signed bytes by unsigned ones. So R's get 128 added, and 128 times the sum of L's is taken off again.
#[derive(Clone, Copy)]
pub struct Bytes512(__m512i);

impl Register for Bytes512 {
    type Word = i32;
    type Sum = f32;
    type Sums = __m512;
    const LANES: usize = 16;
    const TRAILING_LINES: usize = 2;

    #[inline(always)]
    unsafe fn zero() -> Self {
        Self(_mm512_setzero_si512())
    }

    #[inline(always)]
    unsafe fn load(words: *const i32) -> Self {
        Self(_mm512_xor_si512(_mm512_loadu_epi32(words), _mm512_set1_epi8(i8::MIN)))
    }

    #[inline(always)]
    unsafe fn add_product(self, left: i32, right: Self) -> Self {
        Self(_mm512_dpbusd_epi32(self.0, right.0, _mm512_set1_epi32(left)))
    }

    #[inline(always)]
    unsafe fn finish(self, weight: f32, left: *const i32, left_step: isize, right: *const i32) -> (__m512, __m512) {
        let sums = _mm512_sub_epi32(self.0, _mm512_set1_epi32((*left.offset(left_step)).wrapping_mul(128)));
        let steps = _mm512_mul_ps(_mm512_loadu_ps(right.cast()), _mm512_set1_ps(weight * *left.cast::<f32>()));
        (_mm512_cvtepi32_ps(sums), steps)
    }

    #[inline(always)]
    unsafe fn add_to(target: *mut f32, values: __m512, factor: __m512) {
        __m512::add_to(target, values, factor);
    }
}

#[derive(Clone, Copy)]
pub struct Shorts256(__m256i);

impl Register for Shorts256 {
    type Word = i32;
    type Sum = f32;
    type Sums = __m256;
    const LANES: usize = 8;
    const TRAILING_LINES: usize = 2;

    #[inline(always)]
    unsafe fn zero() -> Self {
        Self(_mm256_setzero_si256())
    }

    #[inline(always)]
    unsafe fn load(words: *const i32) -> Self {
        Self(_mm256_loadu_si256(words.cast()))
    }

    #[inline(always)]
    unsafe fn add_product(self, left: i32, right: Self) -> Self {
        Self(_mm256_add_epi32(self.0, _mm256_madd_epi16(_mm256_set1_epi32(left), right.0)))
    }

    #[inline(always)]
    unsafe fn finish(self, weight: f32, left: *const i32, _: isize, right: *const i32) -> (__m256, __m256) {
        let steps = _mm256_mul_ps(_mm256_loadu_ps(right.cast()), _mm256_set1_ps(weight * *left.cast::<f32>()));
        (_mm256_cvtepi32_ps(self.0), steps)
    }

    #[inline(always)]
    unsafe fn add_to(target: *mut f32, values: __m256, factor: __m256) {
        __m256::add_to(target, values, factor);
    }
}
