//! Numbers in text, and their precision.

use super::writers::{doubles, npy};
use super::*;

#[test]
fn text_reads_alike_however_it_was_saved() {
    let utf16: Vec<u8> = "\u{feff}0\t-1.5\r\n-1.5\t2\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        "0 -1.5\n-1.5 2",
        "\u{feff}0,-1.5\r\n\r\n-1.5,2\r\n,,\r\n",
        "0, -1.5,\r-1.5, 2,\r",
        "# made by hand\n   0.0e+00\t-1.5D0  # first\n% second\n−1.5 +2\n",
        "sep=;\n0;-1,5\n-1,5;2\n",
        "Couplings\n\na,b\n\"0\",\"-1.5\"\n\"-1.5\",\"2\"\n",
        ",0,1\n0,0,-1.5\n1,-1.5,2\n",
        "\t0\t1\n0\t0\t-1.5\n1\t-1.5\t2\n",
        "id,0,1\n0,0,-1.5\n1,-1.5,2\n",
        "\"V1\" \"V2\"\n\"1\" 0 -1.5\n\"2\" -1.5 2\n",
        "0,1\n0,-1.5\n-1.5,2\n",
        "\"\",\"V1\",\"V2\"\n\"1\",0,-1.5\n\"2\",-1.5,2\n",
        "name,a,b\n\"a, left\",0,-1.5\nb,-1.5,2\n",
        "2 2 label\r\n1 2 -1.5\r\n2 2 2\r\n",
        "2.0 3.0\n1.0 2.0 -1\n2 2 2\n1 2 -0.5\n",
        "\n  %%MatrixMarket MATRIX array Real symmetric\n%\n\n2 2\n0\n-1.5\n2",
    ];
    for bytes in texts.iter().map(|text| text.as_bytes()).chain([&utf16[..]]) {
        assert_eq!(read(bytes), Ok(vec![vec![0.0], vec![-1.5, 2.0]]), "{}", String::from_utf8_lossy(bytes));
    }
    let path = vec![vec![0.0], vec![1.0, 0.0]];
    assert_eq!(read("%%MatrixMarket matrix coordinate pattern symmetric\n2 2 1\n2 1\n"), Ok(path.clone()));
    assert_eq!(read("0,1\n1,0\n"), Ok(path));
}

#[test]
fn bad_text_is_refused_at_its_line() {
    let market = |rest: &str| format!("%%MatrixMarket matrix {rest}");
    let cases = [
        ("\n# nothing\n".into(), "empty"),
        ("1 2 3\n4 5 6\n".into(), "2 x 3, which is not square"),
        ("1 2 3\r\n\r\n2 5\r\n3 6 9\r\n".into(), "line 3: 2 numbers, but other rows have 3"),
        ("1 2\n3 4\n".into(), "row 2, column 1 holds 3.0, but row 1, column 2 holds 2.0"),
        ("1,2\n2,nan\n".into(), "line 2, column 2: `nan` is not finite"),
        ("1,2,3\n2,,4\n3,4,5\n".into(), "line 2, column 2: `` is an empty cell"),
        ("#N/A,2\n2,1\n".into(), "line 1, column 1: `#N/A` is not a number"),
        ("1 50%\n50% 1\n".into(), "`50%` is not a number"),
        ("(1+0j) (2+1j)\n(2-1j) (1+0j)\n".into(), "complex"),
        ("0,5\t1,5\n1,5\t0,5\n".into(), "write decimals with a point"),
        ("3 2\n1 2 1\n".into(), "truncated: line 1 announces 2 entries, and 1 follow"),
        ("3 1\n1 2 1\n2 3 1\n".into(), "line 3: one entry more"),
        ("3 1\n4 2 1\n".into(), "line 2: the index 4 is not one of 1 to 3"),
        ("3 1\n0 3 1\n".into(), "line 2: the index 3 is not one of 0 to 2"),
        ("3 2\n1 2 1e308\n1 2 1e308\n".into(), "add up to infinity"),
        ("99999999999999999999999 1\n1 2 1\n".into(), "too large"),
        ("3 99999999999\n1 2 1\n".into(), "too many for 20 bytes"),
        ("PK\x03\x04".into(), "zip archive"),
        ("ab\0c".into(), "not text"),
        (market("coordinate complex general\n1 1 1\n1 1 1 0\n"), "complex"),
        (market("array real skew-symmetric\n2 2\n1\n"), "skew-symmetric"),
        (market("coordinate real general\n3 4 1\n1 1 1\n"), "not square"),
        (market("coordinate real general\n2 2 1\n1 2 1\n"), "not symmetric"),
        (market("array real general\n2 2\n1\n2\n3\n4\n"), "row 1, column 2 holds 3.0"),
        (market("array real general\n2 2\n1\n2\n2\n"), "3 of 4 entries"),
        (market("array real general\n1000000 1000000\n1\n"), "too many"),
        (market("coordinate real general\n0 0 0\n"), "empty"),
    ];
    for (text, part) in cases {
        assert_refused(read(String::as_bytes(&text)), part);
    }
    assert_refused(read_spec("/no/such/matrix.npy"), "/no/such/matrix.npy: cannot read");
}

#[test]
fn asymmetry_is_judged_by_the_precision_of_the_file() {
    let nearly = |gap: f64| [0.0, 1.0, 1.0 + gap, 0.0];
    let single = |gap| npy("<f4", false, "2, 2", nearly(gap).into_iter().flat_map(|x| (x as f32).to_le_bytes()));
    let double = |gap| npy("<f8", false, "2, 2", doubles(&nearly(gap)));
    let gap = 2f64.powi(-22);
    assert_eq!(read(single(gap)).unwrap()[1][0], 1.0 + gap / 2.0);
    assert_eq!(read(double(gap * gap)).unwrap()[1][0], 1.0 + gap * gap / 2.0);
    assert!(read("0 0.123456\n0.123457 0\n").is_ok());
    for bytes in [single(1e-3), double(gap), "0 0.123456000\n0.123457000 0".into(), "0 0.1\n0.2 0".into()] {
        assert_refused(read(bytes), "not symmetric");
    }
}

#[test]
fn single_precision_is_known_in_text() {
    let (third, next) = (1f32 / 3.0, (1f32 / 3.0).next_up().next_up().next_up().next_up());
    assert!(read(format!("0 {third:.18e}\n{next:.18e} 0")).is_ok());
    assert!(read(format!("0 {third}\n{next} 0")).is_ok());
    assert_refused(read(format!("0 {:.18e}\n{next:.18e} 0", 1.0 / 3.0)), "not symmetric");
    assert_refused(read(format!("0 {:.18e}\n{:.18e} 0", -1e6, -1e6 - 1.0)), "not symmetric");
}

#[test]
fn fortran_may_drop_the_letter_of_a_long_exponent() {
    assert_eq!(vector("0.3140-113\n-0.1000+101\n0.5D-02\n"), Ok(vec![0.314e-113, -0.1e101, 0.005]));
    assert_refused(vector("1\n2024-113\n"), "not a number");
}

#[test]
fn a_triangle_is_named_or_mirrored() {
    let mirror = Hints { mirror: true, ..hints() };
    let triangles = [
        "1 0.25 -0.5\n0 0 0.75\n0 0 0\n",
        "1 0 0\n0.25 0 0\n-0.5 0.75 0\n",
        "%%MatrixMarket matrix coordinate real general\n3 3 4\n1 1 1\n1 2 0.25\n1 3 -0.5\n2 3 0.75\n",
    ];
    for text in triangles {
        assert_refused(read(text), "a triangle: it is zero on one side of the diagonal. --mirror");
        assert_eq!(read_with(text, mirror).unwrap().0, [vec![1.0], vec![0.25, 0.0], vec![-0.5, 0.75, 0.0]]);
    }
    assert_refused(read_with("0 0.5\n0.25 0\n", mirror), "holds 0.25");
}
