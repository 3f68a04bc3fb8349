use super::*;
use crate::parallel::Comm;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(48) })]

    #[test]
    fn an_array_comes_back_in_other_pieces_unless_a_byte_has_changed(
        values in prop::collection::vec(any::<u32>(), 1..300), written in 1usize..40, read in 1usize..40, place: usize,
    ) {
        let (comm, folder) = (Comm::solo(), tempfile::tempdir().unwrap());
        let mut writer = StateWriter::new(&comm, folder.path());
        writer.array("array", values.len(), values.chunks(written).enumerate().rev().map(|(k, piece)| (k * written, piece)));
        writer.value("step", &7usize);
        let reader = StateReader { comm: &comm, folder: folder.path().into(), contents: writer.finish().unwrap() };
        let restore = || {
            let mut found = vec![0u32; values.len()];
            let pieces = found.chunks_mut(read).enumerate().map(|(k, piece)| (k * read, piece));
            reader.array("array", values.len(), pieces).ok().map(|()| found)
        };
        prop_assert_eq!(reader.value::<usize>("step").ok(), Some(7));
        prop_assert_eq!(restore(), Some(values.clone()));
        let file = folder.path().join("rank-0");
        let mut bytes = std::fs::read(&file).unwrap();
        bytes[place % (4 * values.len())] ^= 1;
        std::fs::write(&file, bytes).unwrap();
        prop_assert_eq!(restore(), None);
    }
}
