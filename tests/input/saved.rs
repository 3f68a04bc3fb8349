//! The files of `data/`, which are as pandas, R, MATLAB, netCDF, dimod and Fortran save them.

use crate::common::{Folder, distance};

const TAP: &str = "tap --beta 0.3 --theta 0.5";
const THREE_BY_THREE: [f64; 9] = [0.0, 0.25, -0.5, 0.25, 0.0, 0.75, -0.5, 0.75, 0.0];

fn with_data() -> Folder {
    let folder = Folder::new();
    folder.shell(&format!("cp '{}'/tests/input/data/* .", env!("CARGO_MANIFEST_DIR")));
    folder
}

fn couplings(folder: &Folder, ranks: usize, matrix: &str) -> Vec<f64> {
    folder.result(ranks, &format!("{TAP} --save-matrix --matrix {matrix}")).values("matrix/coupling")
}

#[test]
fn each_file_gives_its_matrix_and_says_how() {
    let folder = with_data();
    for (file, account) in [
        ("packed.nc", "unpacked with scale_factor 0.01"),
        ("labels_bracket.csv", "a header on line 1 and row labels"),
        ("labels_inf.csv", "a header on line 1 and row labels"),
        ("labels_spaces.tsv", "a header on line 1 and row labels"),
        ("dense.npz", "the array J of a .npz archive"),
        ("sparse.npz", "SciPy's sparse format csr"),
        ("ring.mtx.gz", "gzipped"),
        ("default.mat", "MATLAB's variable J"),
        ("sparse73.mat:/J", "MATLAB's sparse matrix J"),
        ("upper.txt --mirror", "mirrored"),
    ] {
        folder.run(1, &format!("{TAP} --save-matrix --force -o run.h5 --matrix {file}")).exits(0).says(account);
        assert!(distance(&folder.open("run.h5").values("matrix/coupling"), &THREE_BY_THREE) < 1e-15, "{file}");
        folder.run(1, "show run.h5").exits(0).says(account);
    }
    let thirds = THREE_BY_THREE.map(|entry| entry / 3.0);
    assert!(distance(&couplings(&folder, 1, "single_as_text.txt"), &thirds) < f32::EPSILON.into());
    assert_eq!(couplings(&folder, 1, "fortran.txt"), [0.0, 0.25, 0.25, 0.3140e-113]);
}

#[test]
fn what_cannot_be_read_is_refused_with_its_true_cause() {
    let folder = with_data();
    let triangle = folder.run(1, &format!("{TAP} --matrix upper.txt")).exits(2).says("a triangle").says("--mirror");
    assert!(!triangle.stderr.contains("/2"));
    folder.python(
        "import h5py, shutil\nshutil.copy('packed.nc', 'gap.nc')\n\
         with h5py.File('gap.nc', 'r+') as file: file['J'][1, 1] = file['J'].attrs['_FillValue']\n\
         for name, mark in [('missing_value', -999.9), ('valid_range', [-1., 1.]), ('valid_min', -1.)]:\n \
         with h5py.File(name + '.nc', 'w') as file: \
         file.create_dataset('J', data=[[0, -999.9], [-999.9, 0]], dtype='f4').attrs[name] = mark",
    );
    for name in ["gap", "missing_value", "valid_range", "valid_min"] {
        folder.run(1, &format!("{TAP} --matrix {name}.nc")).exits(2).says("a value is missing");
    }
    // Only a recent HDF5 can read this one.
    let latest = folder.run(1, &format!("{TAP} --matrix latest_gzip.h5:/J"));
    if latest.code != Some(0) {
        latest.exits(2).says("HDF5 cannot open /J").says("version");
    }
}

#[test]
fn dimods_form_has_couplings_and_a_field() {
    let folder = with_data();
    folder.write("plain.txt", "0 -1 0 1\n-1 0 0.75 0\n0 0.75 0 0.25\n1 0 0.25 0\n");
    folder.write("h.txt", "0.5 0 0 0\n");
    folder.write("loops.txt", "4 5\n1 1 0.5\n1 2 -1\n1 4 1\n2 3 0.75\n3 4 0.25\n");
    folder.run(1, &format!("{TAP} --matrix ring.coo")).exits(0).says("N = 4, with 4 coupling(s)").says("1 field(s)");
    let job = |flags: &str| format!("{TAP} --save-matrix --truth exact --matrix {flags}");
    let plain = folder.result(1, &job("plain.txt --field h.txt"));
    for (ranks, flags) in [(1, "ring.coo"), (2, "loops.txt --diagonal field --group-size 2")] {
        let result = folder.result(ranks, &job(flags));
        for path in ["matrix/coupling", "iterates/field", "truth/magnetization", "theory/q"] {
            assert!(distance(&result.values(path), &plain.values(path)) < 1e-13, "{flags}: {path}");
        }
    }
    folder.run(1, &job("ring.coo --field h.txt")).exits(2).says("both --field and the diagonal");
}

#[test]
fn a_diagonal_is_pointed_out_and_can_be_dropped() {
    let folder = with_data();
    let job = format!("{TAP} --solver anderson --tolerance 1e-10 --iterations 100 --truth exact --matrix");
    let kept = folder.run(1, &format!("{job} diagonal.txt -o kept.h5")).exits(0);
    kept.says("does not affect the spins").says("--diagonal drop").says("--diagonal field");
    let [dropped, without] = ["diagonal.txt --diagonal drop", "no_diagonal.txt"]
        .map(|flags| folder.result(1, &format!("{job} {flags}")).scalar("truth/square_distance"));
    assert!(
        (dropped - without).abs() < 1e-12 && without < 0.01 * folder.open("kept.h5").scalar("truth/square_distance")
    );
}

#[test]
fn a_prior_whose_weights_seem_to_come_first_is_doubted() {
    let folder = Folder::new();
    for (table, is_doubted) in [
        ("p,x\n0.25,1\n0.75,3\n", true),
        ("p,x\n0.9,0\n0.1,1\n", true),
        ("weight,x\n0.25,1\n0.75,3\n", false),
        ("0.25 0.5\n0.75 0.5\n", false),
        ("0 9\n1 1\n", false),
    ] {
        folder.write("prior.csv", table);
        let run = folder.run(1, "overlap --theory-only --snr 1 --prior prior.csv").exits(0);
        assert_eq!(run.stderr.contains("looks more like probabilities"), is_doubted, "{table}");
    }
}

#[test]
fn tables_and_vectors_lose_their_labels_and_keep_their_axes() {
    let folder = with_data();
    for file in ["prior_plain.txt", "prior_pandas.csv", "prior_r_table.txt", "prior_matlab73.mat"] {
        let result = folder.result(1, &format!("overlap --theory-only --snr 3 --prior {file}"));
        assert!((result.scalar("theory/mmse") - 0.5).abs() < 1e-12, "{file}");
    }
    let job = |file: &str| format!("{TAP} --ensemble haar --theory-only --spectrum {file}");
    let [pandas, plain, with_zero] =
        ["spectrum_pandas.csv", "spectrum_plain.txt", "spectrum_pandas.csv --spectrum-labels none"]
            .map(|file| folder.result(1, &job(file)).scalar("theory/q"));
    assert!(pandas == plain && (with_zero - plain).abs() > 1e-3);
    folder.run(1, &job("spectrum_pandas.csv")).exits(0).says("could hold values or be pandas' header");
}
