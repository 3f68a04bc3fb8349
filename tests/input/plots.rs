//! The `plot` command on real results.

use crate::common::Folder;

const TAP: &str = "tap -n 256 --theta 2 --samples 2 --iterations 4";

/// Draws a figure, and returns its texts as an XML parser reads them, with the number of its markers.
fn plot(folder: &Folder, arguments: &str) -> (Vec<String>, usize) {
    let texts = folder.plot(arguments);
    (texts, std::fs::read_to_string(folder.path("figure.svg")).unwrap().matches(" scale(").count())
}

#[track_caller]
fn assert_has(texts: &[String], wanted: &[&str]) {
    for wanted in wanted {
        assert!(texts.iter().any(|text| text == wanted), "`{wanted}` is not in {texts:?}");
    }
}

#[test]
fn each_kind_of_file_gets_its_panels() {
    let folder = Folder::new();
    folder.run(1, &format!("{TAP} --ensemble sk --beta 1 -o tap.h5")).exits(0);
    assert_has(&plot(&folder, "tap.h5").0, &["Step size", "Entries of z4", "Covariance", "Local law"]);
    assert_has(&plot(&folder, "tap.h5 --kind histogram --iterate 2").0, &["Entries of z2"]);
    folder.run(1, "amp --ensemble sine -n 256 --nonlinearity tanh(x) -o amp.h5").exits(0);
    assert_has(&plot(&folder, "amp.h5").0, &["Step size", "Variance", "Covariance"]);
    folder.run(1, "tap --ensemble sk --beta 1 --theta 2 --theory-only -o theory.h5").exits(0);
    let (texts, markers) = plot(&folder, "theory.h5");
    assert_has(&texts, &["state evolution"]);
    assert_eq!(markers, 0);
}

#[test]
fn legends_name_what_differs() {
    let folder = Folder::new();
    for (name, ensemble, beta) in [("a", "sine", 2), ("b", "sine", 4), ("c", "haar", 2), ("d", "haar", 4)] {
        folder.run(1, &format!("{TAP} --ensemble {ensemble} --beta {beta} -o {name}.h5")).exits(0);
    }
    let (texts, markers) = plot(&folder, "a.h5 b.h5 c.h5 d.h5 --kind steps");
    assert_has(&texts, &["sine", "haar", r"\u03b2 = 2", r"\u03b2 = 4", r"N = 256, \u03b8 = 2, samples = 2"]);
    assert_eq!(markers, 4 * 4 + 2);
    assert_eq!(plot(&folder, "a.h5 b.h5 c.h5 d.h5 --kind steps:beta=4").1, 2 * 4 + 2);
    std::fs::copy(folder.path("a.h5"), folder.path("<a&b>.h5")).unwrap();
    assert_has(&plot(&folder, "a.h5 <a&b>.h5 --title </text>").0, &["<a&b>.h5", "</text>"]);
}

#[test]
fn what_cannot_be_drawn_is_refused_and_harms_nothing() {
    let folder = Folder::new();
    folder.run(1, "local-law --ensemble sk -n 64 --lambda 3 -o law.h5").exits(0);
    folder.write("old.svg", "kept");
    let cases = [
        ("law.h5 -o law.h5", "must end in .svg"),
        ("absent.h5 -o old.svg", "absent.h5"),
        ("old.svg -o old.svg", "as HDF5"),
        ("law.h5 --kind pie -o old.svg", "no kind of figure `pie`; the kinds for such files are: local-law"),
        ("law.h5 --kind steps -o old.svg", "nothing for --kind steps"),
        ("law.h5 --kind local-law:n=65 -o old.svg", "no file has"),
    ];
    for (arguments, message) in cases {
        folder.run(1, &format!("plot {arguments}")).exits(2).says(message);
    }
    assert_eq!(std::fs::read_to_string(folder.path("old.svg")).unwrap(), "kept");
    assert_has(&plot(&folder, "law.h5").0, &["Local law", "64"]);
}
