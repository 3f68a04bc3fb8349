//! Launches on several nodes, as far as one machine can pretend them without root.

use crate::common::{self, Folder, PROGRAM};
use crate::{TAP, assert_same, on_nodes};

/// Runs each of two ranks in a folder of its own, `0` or `1`.
fn apart(folder: &Folder, arguments: &str) -> common::Finished {
    let script = format!("cd \"$OMPI_COMM_WORLD_RANK$PMI_RANK\"; exec \"$0\" {arguments}");
    common::run(&mut folder.launch(2, &["sh", "-c", &script, PROGRAM]))
}

/// Notes who writes at an offset, as `RANK FILE`, in the file `writers`.
const NOTED_WRITES: &str = r#"
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
ssize_t pwrite64(int file, const void *bytes, size_t count, off64_t offset) {
    char link[64], name[4096] = "";
    const char *rank = getenv("OMPI_COMM_WORLD_RANK") ? getenv("OMPI_COMM_WORLD_RANK") : getenv("PMI_RANK");
    sprintf(link, "/proc/self/fd/%d", file);
    if (rank && readlink(link, name, sizeof name - 1) > 0) {
        FILE *notes = fopen("writers", "a");
        fprintf(notes, "%s %s\n", rank, name);
        fclose(notes);
    }
    return ((ssize_t (*)(int, const void *, size_t, off64_t))dlsym(RTLD_NEXT, "pwrite64"))(file, bytes, count, offset);
}
"#;

#[test]
fn only_the_ranks_of_one_node_write_into_one_file() {
    let folder = Folder::new();
    let library = folder.preloadable(NOTED_WRITES);
    let shared_files = |ranks_per_node: &str, group_size: usize| {
        folder.write("writers", "");
        let mut command =
            folder.command(2, &format!("{TAP} -n 32 --samples 4 --group-size {group_size} -o run.h5 --force"));
        common::run(command.env("LD_PRELOAD", &library).env("SEMIAMP_RANKS_PER_NODE", ranks_per_node)).exits(0);
        let notes = std::fs::read_to_string(folder.path("writers")).unwrap();
        let files_of = |rank| notes.lines().filter_map(move |line| line.strip_prefix(rank));
        assert!(files_of("1 ").count() > 0);
        files_of("1 ").any(|file| files_of("0 ").any(|other| other == file))
    };
    assert_eq!([shared_files("2", 2), shared_files("1", 2), shared_files("1", 1)], [true, false, false]);
}

#[test]
fn stops_on_changing_nodes_and_groups_change_no_number() {
    let (folder, job) = (Folder::new(), format!("{TAP} -n 50 --samples 40 --save-matrix"));
    for (ranks, ranks_per_node, group_size) in [(4, 1, 1), (4, 2, 2), (1, 1, 1), (5, 2, 3), (10, 4, 1)] {
        let arguments = format!("{job} -o run.h5 --resume --max-time 0 --group-size {group_size}");
        on_nodes(&folder, ranks, ranks_per_node, &arguments).exits(75);
    }
    folder.run(1, "verify run.h5").exits(0).says("of 40 samples");
    // Each launch finishes at least one sample, and each of its groups at most one.
    assert!((5..=18).contains(&folder.open("run.h5").count("samples_finished")));
    on_nodes(&folder, 10, 3, &format!("{job} -o run.h5 --resume --group-size 1")).exits(0);
    assert_same(&folder.result(1, &job), &folder.open("run.h5"));
    assert!(!folder.path("run.h5.partial").exists());
}

#[test]
fn a_file_system_without_locks_is_no_obstacle() {
    let (folder, job) = (Folder::new(), format!("{TAP} -n 16 --samples 9"));
    let library = folder.preloadable("#include <errno.h>\nint flock(int file, int how) { errno = ENOLCK; return -1; }");
    for (extra, code) in [("--max-time 0", 75), ("--resume", 0)] {
        common::run(folder.command(3, &format!("{job} -o run.h5 {extra}")).env("LD_PRELOAD", &library)).exits(code);
    }
    assert_same(&folder.result(1, &job), &folder.open("run.h5"));
}

#[test]
fn an_output_folder_that_each_node_has_for_itself_is_refused() {
    let folder = Folder::new();
    folder.shell("mkdir 0 1");
    folder.write("study.toml", "command = 'tap'\nensemble = 'sk'\ntheta = 1\nn = 8\n[sweep]\nbeta = [0.5, 0.6]");
    for arguments in [&format!("{TAP} -n 16 --samples 8 -o run.h5"), "sweep ../study.toml -o ."] {
        let log = apart(&folder, arguments).exits(2).says("rank 1").says("all nodes share").stderr;
        assert_eq!(log.matches("error:").count(), 1);
        folder.shell("test -z \"$(find 0 1 -mindepth 1)\"");
    }
}

#[test]
fn inputs_that_differ_between_nodes_are_refused_and_copies_are_not() {
    let folder = Folder::new();
    let job = "tap --matrix J.txt --beta 0.3 --theta 0.5 -o ../run.h5";
    folder.shell("mkdir 0 1");
    folder.write("0/J.txt", "0 1 2\n1 0 3\n2 3 0\n");
    apart(&folder, job).exits(2).says("do not see the same J.txt").says("no readable file");
    folder.write("1/J.txt", "0 1 2\n1 0 4\n2 4 0\n");
    folder.shell("touch -r 0/J.txt 1/J.txt");
    apart(&folder, job).exits(2).says("do not see the same J.txt");
    folder.write("study.toml", "command = 'tap'\nmatrix = 'J.txt'\ntheta = 1\n[sweep]\nbeta = [0.1, 0.2]");
    apart(&folder, "sweep ../study.toml -o ../grid").exits(2).says("do not see the same J.txt");
    assert!(!folder.path("run.h5").exists() && !folder.path("grid").exists());
    folder.shell("cp 0/J.txt 1/J.txt");
    apart(&folder, job).exits(0);
}

#[test]
fn every_input_is_fingerprinted_and_nothing_else() {
    let folder = Folder::new();
    folder.run(1, "overlap --model spiked --method exact -n 4 --samples 3 --save-instance -o a.h5").exits(0);
    folder.run(1, "overlap --model spiked --method exact -n 4 --samples 3 --save-instance -o b.h5 --seed 1").exits(0);
    let instances = ["a.h5", "b.h5"].map(|name| std::fs::read(folder.path(name)).unwrap());
    let texts = |before: &str, after: &str| [before, after].map(|text| text.as_bytes().to_vec());
    let priors = texts("-1 1\n1 1\n", "-1 1\n1 2\n");
    for (job, key, [before, after]) in [
        ("overlap --method exact -n 4 --prior input", "prior", priors.clone()),
        ("overlap --model asymmetric --method exact -n 2 --prior sparse --prior input", "prior", priors),
        ("overlap --method exact --instance input", "instance", instances),
        ("tap --beta 0.1 --theta 1 --matrix input", "matrix", texts("0 1\n1 0\n", "0 2\n2 0\n")),
        ("local-law --ensemble haar --lambda 9 --spectrum input", "spectrum", texts("1 2 3\n", "1 2 4\n")),
    ] {
        folder.write("input", before);
        folder.run(1, &format!("{job} --samples 3 -o run.h5 --force --max-time 0")).exits(75);
        folder.write("input", after);
        folder.run(1, &format!("{job} --samples 3 -o run.h5 --resume")).exits(2).says(&format!("has changed: `{key}`"));
    }
    let job = format!("{TAP} -n 8 --samples 3 --spectrum unused -o stray.h5 --resume");
    folder.run(1, &format!("{job} --max-time 0")).exits(75);
    folder.shell("touch sk uniform gaussian unused");
    folder.run(1, &job).exits(0).says("1 of 3 samples done");
}

#[test]
fn the_file_behind_an_external_link_is_an_input() {
    let (folder, job) = (Folder::new(), "tap --beta 0.1 --theta 1 --matrix data/top.h5:/J --samples 3 -o run.h5");
    let store = |entry: f64| {
        folder.python(&format!("import h5py\nh5py.File('data/raw.h5', 'w')['J'] = [[0, {entry}], [{entry}, 0]]"))
    };
    folder.shell("mkdir data");
    folder.python("import h5py\nh5py.File('data/top.h5', 'w')['J'] = h5py.ExternalLink('raw.h5', '/J')");
    store(0.5);
    folder.run(1, &format!("{job} --max-time 0")).exits(75);
    folder.run(2, &format!("{job} --max-time 0 --resume --group-size 2")).exits(75);
    store(0.25);
    folder.run(1, &format!("{job} --resume")).exits(2).says("has changed: `matrix`");
}

#[test]
fn memory_that_limits_the_ranks_of_a_node_leaves_no_node_idle() {
    let folder = Folder::new();
    // Each node has room for one rank's 30 MB, and not for two.
    let mut command = folder.command(6, &format!("{TAP} -n 16 --samples 12 -o run.h5"));
    command.env("SEMIAMP_RANKS_PER_NODE", "2").env("SEMIAMP_MEMORY_LIMIT", "50000000");
    common::run(&mut command).exits(0).says("3 of 6 ranks stay idle");
    assert_same(&folder.result(1, &format!("{TAP} -n 16 --samples 12")), &folder.open("run.h5"));
}
