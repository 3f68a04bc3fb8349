//! Format 1, as other programs and later versions read it.

use crate::TAP;
use crate::common::{Folder, Results, distance};
use semiamp::ResultFile;

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1.h5");

#[test]
fn h5py_and_xarray_find_named_axes_and_descriptions() {
    let folder = Folder::new();
    folder.run(2, &format!("{TAP} -n 12 --samples 2 --save-matrix -o tap.h5")).exits(0);
    folder.run(1, &format!("{TAP} -n 12 --samples 3 --max-time 0 -o stopped.h5")).exits(75);
    folder.run(1, "overlap --model spiked --method exact -n 4 --samples 2 --save-instance -o overlap.h5").exits(0);
    folder.write("study.toml", "command = 'tap'\nensemble = 'sk'\ntheta = 1\n[sweep]\nbeta = [0.5, -1]\nn = [8, 16]");
    folder.run(1, "sweep study.toml -o grid").exits(3);
    folder.python(
        r#"
import h5py, numpy, xarray
for name in ["tap.h5", "stopped.h5", "overlap.h5", "grid/summary.h5"]:
    with h5py.File(name) as file:
        assert file.attrs["format_version"] == 1 and "rustc" in file.attrs["compiler"]
        groups = [key for key in file if isinstance(file[key], h5py.Group)]
        for dataset in (dataset for group in groups for dataset in file[group].values()):
            assert dataset.attrs["description"], dataset.name
            assert [len(axis[0]) for axis in dataset.dims] == list(dataset.shape), dataset.name
    for group in groups:
        with xarray.open_dataset(name, group=group, engine="h5netcdf") as data:
            assert not any("phony" in axis for axis in data.load().dims), (name, group)
assert xarray.open_dataset("tap.h5", group="statistics", engine="h5netcdf").covariance.dims == ("sample", "t", "s")
z = h5py.File("stopped.h5")["iterates/z"][:]
assert numpy.isfinite(z[0]).all() and numpy.isnan(z[1:]).all()
"#,
    );
}

#[test]
fn a_file_of_format_1_is_still_read_and_still_written() {
    let (folder, old) = (Folder::new(), Results::open(FIXTURE.as_ref()));
    std::fs::copy(FIXTURE, folder.path("old.h5")).unwrap();
    folder.run(1, "show old.h5").exits(0).says("overlap q").says("complete");
    let new = semiamp::run(&old.text("config"), folder.path("new.h5")).unwrap();
    for path in ResultFile::open(FIXTURE).unwrap().datasets().unwrap() {
        assert_eq!(new.shape(&path).unwrap(), old.shape(&path), "{path}");
    }
    for path in ["matrix/coupling", "iterates/z", "statistics/covariance", "theory/q"] {
        assert!(distance(&new.values(path).unwrap(), &old.values(path)) < 1e-9, "{path}");
    }
    assert!(old.0.attr_names().unwrap().iter().all(|name| new.attribute(name).is_some()));
}

#[test]
fn show_refuses_other_files_and_later_formats() {
    let folder = Folder::new();
    let file = hdf5::File::create(folder.path("later.h5")).unwrap();
    file.new_attr::<i64>().create("format_version").unwrap().write_scalar(&2).unwrap();
    file.close().unwrap();
    folder.run(1, "show later.h5").exits(2).says("format 2");
    folder.run(1, "show absent.h5").exits(2).says("absent.h5");
}

#[test]
fn failed_samples_keep_their_cause_and_steps_not_taken_are_nan() {
    let folder = Folder::new();
    folder
        .run(2, &format!("{TAP} -n 32 --samples 2 --iterations 2 --tolerance 1e-12 -o missed.h5"))
        .exits(3)
        .says("sample 1 failed");
    let missed = folder.open("missed.h5");
    assert_eq!((missed.text("status"), missed.values("samples/failed")), ("failed".into(), vec![1.0; 2]));
    assert!(missed.texts("samples/failure").iter().all(|cause| cause.contains("tolerance")));
    let z = folder.result(3, &format!("{TAP} -n 32 --iterations 50 --tolerance 1e-3")).values("iterates/z");
    assert!(z[..64].iter().all(|z| z.is_finite()) && z[50 * 32..].iter().all(|z| z.is_nan()));
}
