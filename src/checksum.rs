//! The CRC-32 of bytes that come in pieces, in any order and from any rank.
//!
//! The CRC is linear: crc(A‖B) = shift(crc(A), |B|) ⊕ crc(B), where the shift multiplies by x^(8|B|)
//! modulo the CRC's polynomial. So the checksum of the whole is the exclusive or of its pieces'
//! checksums, each shifted by the number of bytes that follow it.

use crc32fast::Hasher;

/// What bytes with the checksum `crc` contribute to a whole in which `following` bytes come after them.
pub fn shift(crc: u32, following: usize) -> u32 {
    let mut hasher = Hasher::new_with_initial(crc);
    hasher.combine(&Hasher::new_with_initial_len(0, following as u64));
    hasher.finalize()
}

/// What a piece contributes to a whole in which `following` bytes come after it.
pub fn contribution(piece: &[u8], following: usize) -> u32 {
    shift(crc32fast::hash(piece), following)
}

/// The checksum of arrays laid end to end.
pub fn of_arrays<'a>(arrays: impl IntoIterator<Item = &'a [f64]>) -> u32 {
    let mut hasher = Hasher::new();
    arrays.into_iter().for_each(|values| hasher.update(bytemuck::cast_slice(values)));
    hasher.finalize()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(64) })]

        #[test]
        fn pieces_add_up_to_the_whole_unless_two_trade_places(bytes in prop::collection::vec(any::<u8>(), 200..900), length in 8usize..100) {
            let sum = |pieces: &[&[u8]]| {
                let following = |index: usize| pieces[index + 1..].iter().map(|piece| piece.len()).sum();
                (0..pieces.len()).rev().fold(0, |sum, index| sum ^ contribution(pieces[index], following(index)))
            };
            let mut pieces: Vec<_> = bytes.chunks(length).collect();
            prop_assert_eq!(sum(&pieces), crc32fast::hash(&bytes));
            pieces.swap(0, 1);
            prop_assert_ne!(sum(&pieces), crc32fast::hash(&bytes));
        }
    }
}
