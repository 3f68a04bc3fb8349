//! Under `ulimit -v` and `ulimit -d`, a run fits itself in or is refused.

use crate::common::{Finished, Folder, PROGRAM, distance, run};

const TAP: &str = "tap --beta 0.3 --theta 0.5 --ensemble sk --iterations 2";

/// With the limit `-v` or `-d` at so many megabytes on each rank.
fn limited(folder: &Folder, ranks: usize, kind: char, megabytes: usize, arguments: &str) -> Finished {
    let script = format!("ulimit -{kind} {}; exec \"$0\" {arguments}", megabytes * 1000);
    run(&mut folder.launch(ranks, &["sh", "-c", &script, PROGRAM]))
}

#[test]
fn threads_are_cut_to_the_room_and_the_numbers_stay() {
    let (folder, job) = (Folder::new(), format!("{TAP} -n 300"));
    let free = folder.result(1, &job).values("iterates/z");
    for (ranks, kind, megabytes) in [(1, 'v', 1500), (1, 'v', 400), (1, 'd', 1500), (1, 'd', 250), (2, 'v', 1500)] {
        let arguments = format!("{job} --threads 8 --force -o limited.h5");
        limited(&folder, ranks, kind, megabytes, &arguments).exits(0).says("of a rank's 8 threads");
        let results = folder.open("limited.h5");
        assert_eq!(results.count("threads") > 1, megabytes == 1500, "-{kind} {megabytes}");
        assert!(distance(&results.values("iterates/z"), &free) < 1e-12);
    }
    let ample = limited(&folder, 1, 'v', 100_000, &format!("{job} --threads 8")).exits(0);
    assert!(!ample.stderr.contains("threads"), "{ample:?}");
}

#[test]
fn what_cannot_fit_is_refused() {
    let folder = Folder::new();
    for (kind, megabytes) in [('v', 200), ('d', 120)] {
        let refusal = limited(&folder, 1, kind, megabytes, &format!("{TAP} -n 8")).exits(1).says("a higher limit");
        assert!(!refusal.stderr.contains("smaller N"));
    }
    // The matrix takes 600 MB, which is below the limit but not beside the program.
    limited(&folder, 1, 'v', 700, &format!("{TAP} -n 10000")).exits(1).says("ulimit -v").says("a smaller N");
    // One rank cannot borrow the address space of another.
    limited(&folder, 2, 'v', 700, &format!("{TAP} -n 10000 --group-size 1")).exits(1).says("ulimit -v");
}
