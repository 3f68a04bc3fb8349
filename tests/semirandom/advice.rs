//! Advice fits what the run shows, and following it helps.

use crate::common::{Finished, Folder};

#[track_caller]
fn omits(run: Finished, text: &str) -> Finished {
    assert!(!run.stdout.contains(text) && !run.stderr.contains(text), "`{text}` is in:\n{}{}", run.stdout, run.stderr);
    run
}

#[test]
fn a_run_that_is_still_converging_is_told_how_many_steps_it_needs() {
    let folder = Folder::new();
    for solver in ["memory-free", "anderson", "bolthausen"] {
        let job = format!("tap --ensemble sk -n 400 --beta 0.6 --theta 1 --tolerance 1e-10 --solver {solver}");
        let run = folder.run(1, &format!("{job} --iterations 6")).exits(3);
        let log = omits(omits(run, "--solver anderson"), "give a --tolerance").says("still falling").stderr;
        let advised: f64 = log.split("needs about ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
        let needed = folder.result(1, &format!("{job} --iterations 100")).scalar("statistics/iterations");
        assert!((0.5..2.0).contains(&(advised / needed)), "{solver}: {advised} against {needed}");
    }
}

#[test]
fn each_other_cause_has_its_own_advice() {
    let folder = Folder::new();
    let anderson = "tap --ensemble sk -n 200 --beta 0.6 --theta 1 --solver anderson --iterations 50";
    let cases = [
        ("tap --ensemble sine -n 2000 --beta 10 --theta 2 --tolerance 1e-9 --iterations 50", "beyond the AT line, no"),
        (&format!("{anderson} --tolerance 1e-30"), "raise the --tolerance"),
        (&format!("{anderson} --tolerance 1e-12 --precision single"), "use --precision double"),
    ];
    for (arguments, advice) in cases {
        omits(omits(folder.run(1, arguments).exits(3).says(advice), "--solver anderson"), "more --iterations");
    }
    let diverging = "tap --ensemble sk -n 500 --beta 1.2 --theta 0.5 --iterations 600 --tolerance 1e-8 --no-local-law";
    omits(folder.run(1, diverging).exits(3).says("use --solver anderson\n"), "--tolerance 1e-10");
    folder.run(1, &format!("{diverging} --solver anderson")).exits(0);
}

#[test]
fn the_checks_advise_only_what_applies() {
    let folder = Folder::new();
    let unsigned = "--ensemble walsh -n 256 --no-signs";
    folder.run(1, &format!("tap {unsigned} --beta 0.5 --theta 1")).exits(0).says("use --field random");
    omits(folder.run(1, &format!("tap {unsigned} --beta 0.5 --theta 0")).exits(0), "random signs");
    let amp = folder.run(1, &format!("amp {unsigned} --nonlinearity abs(x)")).exits(0);
    omits(omits(amp.says("leave out --no-signs"), "--field"), "unless it has them");
    // A small Wigner matrix has no outlier, whatever share its top eigenvalue carries.
    let small = folder.run(1, "local-law --ensemble sk -n 16 --lambda 2.6 --seed 1").exits(0);
    omits(omits(small.says("unreliable for N below 256"), "outlying"), "close to the spectrum");
    omits(folder.run(1, "tap --ensemble sk --theory-only --beta 200 --theta 1").exits(2).says("lower β"), "scale");
    folder.run(1, "tap --ensemble sk --theory-only --beta 1e-40 --theta 1").exits(2).says("spins are free");
}
