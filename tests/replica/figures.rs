//! The figures of the theory, with measurements on top.

use crate::common::Folder;

#[test]
fn theory_and_measurements_share_a_figure() {
    let (folder, mut files) = (Folder::new(), Vec::new());
    let mut make = |flags: String| {
        files.push(format!("point{}.h5", files.len()));
        let model = "--model linear --prior gauss-bernoulli --noise 0";
        folder.run(1, &format!("overlap {model} {flags} -o {}", files[files.len() - 1])).exits(0);
    };
    for density in [0.2, 0.4] {
        make(format!("--theory-only --density {density} --thresholds alpha --between 0.1,0.9"));
        for alpha in [0.1, 0.45] {
            make(format!("--theory-only --density {density} --alpha {alpha}"));
        }
        make(format!("--method amp -n 500 --density {density} --alpha 0.5"));
    }
    folder.run(1, &format!("plot {} -o figure.svg", files.join(" "))).exits(0);
    let figure = std::fs::read_to_string(folder.path("figure.svg")).unwrap();
    for text in ["state evolution", "uninformed", "hard", "algorithmic", "optimal error", "larger error"] {
        assert!(figure.contains(text), "the figure lacks `{text}`");
    }
}
