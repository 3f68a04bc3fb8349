//! Checksums and syncs: damage is found, and a damaged sample runs again.

use crate::common::{self, Folder};
use crate::survival::{job, kill_midway};
use crate::{TAP, assert_same, on_nodes};
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;

/// Flips the lowest bit of one value of a contiguous dataset.
pub fn flip(file: &Path, dataset: &str, index: u64) {
    let offset = hdf5::File::open(file).unwrap().dataset(dataset).unwrap().offset().unwrap() + 8 * index;
    let (file, mut byte) = (File::options().read(true).write(true).open(file).unwrap(), [0]);
    file.read_exact_at(&mut byte, offset).unwrap();
    file.write_all_at(&[byte[0] ^ 1], offset).unwrap();
}

#[test]
fn the_checksums_of_every_job_are_those_of_zlib() {
    let folder = Folder::new();
    let jobs = [
        format!("{TAP} -n 70 --save-matrix --iterations 40 --tolerance 1e-3"),
        "tap --ensemble hadamard -n 262144 --beta 1 --theta 1 --iterations 2".into(),
        "tap --ensemble sk -n 16 --beta 2 --theta 0 --solver anderson".into(),
        "amp --ensemble haar -n 30 --nonlinearity tanh(x+1) --save-iterates last --save-matrix".into(),
        "local-law --ensemble hopfield -n 20 --lambda 9".into(),
        "overlap --model linear --method exact -n 4 --save-instance".into(),
    ];
    for (number, job) in jobs.iter().enumerate() {
        for ranks_per_node in [1, 2] {
            let run = format!("{job} --samples 3 --group-size 2 -o {number}-{ranks_per_node}.h5");
            assert!(matches!(on_nodes(&folder, 2, ranks_per_node, &run).code, Some(0 | 3)), "{job}");
        }
        assert_same(&folder.open(&format!("{number}-1.h5")), &folder.open(&format!("{number}-2.h5")));
        folder.run(1, &format!("verify {number}-1.h5 {number}-2.h5")).exits(0).says("3 of 3 samples");
    }
    folder.python(
        r#"
import glob, h5py, zlib
assert len(glob.glob("*.h5")) == 12
for name in glob.glob("*.h5"):
    with h5py.File(name) as file:
        paths = file.attrs["sample_datasets"].split()
        per_sample = [f"{group}/{key}" for group in file if isinstance(file[group], h5py.Group)
                      and group not in ("timing", "communication", "traffic", "flops")
                      for key, data in file[group].items() if data.ndim and data.dims[0].label == "sample" and data.dtype == "f8"]
        assert sorted(paths) == sorted(per_sample), name
        for sample, stored in enumerate(file["samples/checksum"]):
            assert zlib.crc32(b"".join(file[path][sample].tobytes() for path in paths)) == stored, name
"#,
    );
}

#[test]
fn verify_names_damaged_samples_and_resume_mends_them() {
    let (folder, job) = (Folder::new(), format!("{TAP} -n 32 --samples 6 --iterations 4 --tolerance 3e-3 -o run.h5"));
    let file = folder.path("run.h5");
    folder.run(1, &job).exits(3);
    fs::copy(&file, folder.path("whole.h5")).unwrap();
    let whole = folder.open("whole.h5");
    assert!((1..6).contains(&whole.count("samples_failed")), "some samples are to fail, and some not");
    flip(&file, "iterates/z", 5 * 32 + 7);
    flip(&file, "statistics/q", 4);
    flip(&file, "iterates/field", 6 * 32 - 1);
    folder.run(1, "verify whole.h5 run.h5").exits(1).says("whole.h5: intact").says("damage in samples 1, 4–5;");
    folder.run(3, &format!("{job} --resume")).exits(3).says("samples 1, 4–5").says("3 of 6 samples done");
    flip(&file, "average/q", 0);
    folder.run(1, "verify run.h5").exits(1).says("averages");
    folder.run(1, "show run.h5").exits(1).says("is damaged");
    folder.run(1, "plot run.h5 -o run.svg").exits(1).says("is damaged");
    folder.run(1, &format!("{job} --resume")).exits(3).says("6 of 6 samples done");
    folder.run(1, "verify run.h5").exits(0);
    assert_same(&whole, &folder.open("run.h5"));
    assert_eq!(whole.texts("samples/failure"), folder.open("run.h5").texts("samples/failure"));

    File::options().write(true).open(&file).unwrap().set_len(4096).unwrap();
    folder.run(1, "verify run.h5").exits(1).says("damaged as a whole");
    folder.run(1, &format!("{job} --resume")).exits(2).says("--force");
    folder.run(1, "verify absent.h5").exits(2).says("absent.h5");
}

#[test]
fn a_damaged_sample_of_an_interrupted_file_runs_again() {
    let (folder, job) =
        (Folder::new(), "overlap --model spiked --method exact -n 4 --samples 6 --side 0.5 --save-instance");
    for _ in 0..3 {
        folder.run(1, &format!("{job} -o run.h5 --resume --max-time 0")).exits(75);
    }
    folder.run(1, "verify run.h5").exits(0).says("3 of 6 samples");
    flip(&folder.path("run.h5"), "reserved/instance_signal", 4);
    folder.run(1, "verify run.h5").exits(1).says("damage in sample 1;");
    folder.run(2, &format!("{job} -o run.h5 --resume")).exits(0).says("2 of 6 samples done");
    assert_same(&folder.result(1, job), &folder.open("run.h5"));
}

#[test]
fn damage_beside_the_samples_is_found_and_costs_only_what_it_must() {
    let (folder, job) = (Folder::new(), format!("{TAP} -n 16 --samples 4"));
    let whole = folder.result(1, &job);
    folder.run(1, &format!("{job} -o stopped.h5 --max-time 0")).exits(75);
    for (harm, verdict, recovery) in [
        ("file['bin'][3] = 0", 1, "damage in sample 0"),
        ("file['t'][3] = 0", 1, "1 of 4 samples done"),
        ("del file.attrs['checksum']", 1, "1 of 4 samples done"),
        ("del file['statistics/step'].attrs['DIMENSION_LABELS']", 1, "damage in sample 0"),
        ("del file['flops/iterate']", 0, "1 of 4 samples done"),
    ] {
        folder.shell("cp stopped.h5 run.h5");
        folder.python(&format!("import h5py\nwith h5py.File('run.h5', 'r+') as file: {harm}"));
        folder.run(1, "verify run.h5").exits(verdict);
        folder.run(1, &format!("{job} -o run.h5 --resume")).exits(0).says(recovery);
        assert_same(&whole, &folder.open("run.h5"));
        assert_eq!(folder.open("run.h5").values("bin"), whole.values("bin"));
        folder.run(1, "verify run.h5").exits(0);
    }
    folder.python("import h5py\nwith h5py.File('run.h5', 'r+') as file: file.attrs['config'] = file.attrs['config'].replace('samples = 4', 'samples = 2')");
    folder.run(1, "verify run.h5").exits(1).says("its settings");
}

/// Some versions of HDF5 loop for ever on such a heap, and others report it.
#[test]
fn a_zeroed_heap_of_texts_ends_in_an_error() {
    let folder = Folder::new();
    folder.run(1, &format!("{TAP} -n 16 -o run.h5")).exits(0);
    let mut bytes = fs::read(folder.path("run.h5")).unwrap();
    let heap = bytes.windows(4).position(|signature| signature == b"GCOL").unwrap();
    bytes[heap + 16..heap + 528].fill(0);
    folder.write("run.h5", bytes);
    let finished = folder.run(1, "verify run.h5").says("error: run.h5");
    assert!(matches!(finished.code, Some(1 | 2)));
}

#[test]
fn no_damage_to_a_work_folder_reaches_the_result() {
    let folder = Folder::new();
    let whole = folder.result(1, &job(""));
    let harms = [
        ("data.h5", "truncate -s 4096", "found damage in sample"),
        ("data.h5", "rm", "found damage in sample"),
        ("data.h5", "sh -c 'dd if=/dev/zero of=$0 bs=8 seek=1000 count=1 conv=notrunc'", "damage in sample 0,"),
        ("journal", "sh -c 'dd if=/dev/zero of=$0 bs=8 seek=9 count=1 conv=notrunc'", "is damaged"),
        ("journal", "truncate -s -9", "cut short"),
    ];
    kill_midway(&folder, 1, "");
    folder.shell("mv run.h5.partial killed");
    for (name, harm, warning) in harms {
        folder.shell("rm -f run.h5; cp -r killed run.h5.partial");
        folder.shell(&format!("{harm} {}", folder.find("run.h5.partial", name)[0].display()));
        let log = folder.run(2, &job("-o run.h5 --resume")).exits(0).says(warning).stderr;
        assert_eq!(log.matches(warning).count(), 1, "{log}");
        assert_same(&whole, &folder.open("run.h5"));
    }
}

/// Fails each sync of a file whose name holds `$FAILING`.
pub const FAILING_SYNC: &str = r#"
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
int fsync(int file) {
    char link[64], name[4096] = "";
    sprintf(link, "/proc/self/fd/%d", file);
    if (readlink(link, name, sizeof name - 1) < 0 || !strstr(name, getenv("FAILING"))) return 0;
    errno = EIO;
    return -1;
}
int fdatasync(int file) { return fsync(file); }
"#;

#[test]
fn nothing_vouches_for_data_whose_sync_has_failed() {
    let folder = Folder::new();
    let library = folder.preloadable(FAILING_SYNC);
    for (ranks, failing, is_journalled) in [(1, "data.h5", false), (2, "spool-1", false), (2, "draft-0", true)] {
        let mut command = folder.command(ranks, &format!("{TAP} -n 32 --samples 3 --group-size {ranks} -o run.h5"));
        command.env("LD_PRELOAD", &library).env("FAILING", failing).env("SEMIAMP_RANKS_PER_NODE", "1");
        common::run(&mut command).exits(1).says("Input/output error");
        assert!(!folder.path("run.h5").exists());
        assert_eq!(!folder.find("run.h5.partial", "journal").is_empty(), is_journalled, "{failing}");
    }
    folder.run(1, &format!("{TAP} -n 32 --samples 3 -o run.h5 --resume")).exits(0).says("3 of 3 samples done");
    assert_same(&folder.result(1, &format!("{TAP} -n 32 --samples 3")), &folder.open("run.h5"));
}
