//! Each mistake gets one message, its exit code, and no file.

use crate::common::Folder;

const SK: &str = "tap --ensemble sk -n 16";
const AMP: &str = "amp --ensemble sine -n 16 --nonlinearity";

#[test]
fn mistakes_are_refused_with_their_cause() {
    let folder = Folder::new();
    folder.write("three.txt", "1\n2\n3\n");
    folder.write("zero.txt", "0 0\n0 0\n");
    let mut lopsided = ndarray::Array2::eye(40);
    lopsided[[39, 20]] = 0.5;
    folder.write("lopsided.txt", crate::plain::as_text(&lopsided));
    let cases = [
        (format!("{SK} --beta nan --theta 1"), 2, "--beta must be positive"),
        (format!("{SK} --beta -1 --theta 1"), 2, "--beta must be positive"),
        (format!("{SK} --beta 1 --theta inf"), 2, "--theta must be finite"),
        (format!("{SK} --theta 1"), 2, "--beta"),
        (format!("{SK} --beta 1e300 --theta 1"), 2, "β"),
        (format!("{SK} --beta 1 --theta 60"), 2, "frozen"),
        (format!("{SK} --beta 1 --theta 1 --tolerance 0"), 2, "--tolerance"),
        (format!("{SK} --beta 1 --theta 1 --iterations 0"), 2, "--iterations"),
        (format!("{SK} --beta 1 --theta 1 --field three.txt"), 2, "has 3 numbers"),
        (format!("{SK} --beta 1 --theta 1 --field rnadom"), 2, "not uniform or random"),
        ("tap --ensemble sk -n 0 --beta 1 --theta 1".into(), 2, "-n must be"),
        ("tap --ensemble sk --beta 1 --theta 1".into(), 2, "-n"),
        ("tap --ensemble sk -n 33 --beta 1 --theta 1 --truth exact".into(), 2, "32"),
        (format!("{SK} --beta 1 --theta 1 --truth mcmc --sweeps 0"), 2, "--sweeps"),
        (format!("{SK} --beta 1 --theta 1 --truth mcmc --temperatures 0"), 2, "--temperatures"),
        (format!("{SK} --beta 1 --theta 1 --truth mcmc --temperatures 9000000000000000000"), 2, "--temperatures"),
        ("tap --ensemble sk -n 3000000 --beta 1 --theta 1".into(), 1, "memory"),
        ("tap --ensemble hadamard -n 100 --beta 1 --theta 1".into(), 2, "power of two"),
        ("tap --ensemble haar -n 100 --beta 1 --theta 1 --solver bolthausen".into(), 2, "--ensemble sk"),
        ("tap --ensemble hopfield -n 100 --phi 0.001 --beta 1 --theta 1".into(), 2, "no patterns"),
        ("local-law --ensemble sk -n 16 --lambda 1.9".into(), 2, "not above the spectrum"),
        ("local-law --matrix zero.txt --lambda 1".into(), 2, "is zero"),
        ("local-law --matrix lopsided.txt --lambda 9".into(), 2, "symmetric"),
        (format!("{AMP} tanh(x) --form plain"), 2, "projected"),
        (format!("{AMP} 2*x"), 2, "linear"),
        (format!("{AMP} abs(x) --lambda 0.5"), 2, "not above the spectrum"),
    ];
    for (index, (arguments, code, cause)) in cases.into_iter().enumerate() {
        let ranks = if index % 4 == 0 || index > 16 { 3 } else { 1 };
        let run = folder.run(ranks, &format!("{arguments} -o refused.h5")).exits(code).says(cause);
        assert_eq!(run.stderr.matches("error:").count(), 1, "{arguments}: {}", run.stderr);
        assert!(!folder.path("refused.h5").exists(), "{arguments}");
    }
}

#[test]
fn a_flag_without_effect_is_pointed_out() {
    Folder::new().run(1, &format!("{SK} --beta 0.3 --theta 1 --phi 2")).exits(0).says("--phi has no effect");
}
