//! What every job says of its prediction, and of flags that have no effect.

use crate::common::{Folder, distance_where_defined};

const AMP: &str = "amp -n 4096 --nonlinearity 3*tanh(x+0.5) --ensemble walsh";

#[test]
fn every_job_ends_with_a_verdict_that_can_go_either_way() {
    let folder = Folder::new();
    // A ring has no local law: its resolvent is concentrated near the diagonal.
    let edges: String = (1..=512).map(|site| format!("{site} {} 1\n", site % 512 + 1)).collect();
    folder.write("ring.txt", format!("512 512\n{edges}"));
    let truth = "tap --ensemble sk -n 14 --theta 0.1 --truth exact --solver bolthausen --iterations 1 --samples 64";
    for (job, verdict, passed) in [
        (AMP.into(), "state evolution holds", 1.0),
        (format!("{AMP} --no-signs"), "state evolution fails", 0.0),
        (format!("{AMP} --no-signs --samples 2"), "state evolution fails", 0.0),
        ("tap --ensemble sine -n 4096 --beta 1 --theta 2".into(), "state evolution holds", 1.0),
        ("tap --ensemble walsh --no-signs -n 4096 --beta 1 --theta 2".into(), "state evolution fails", 0.0),
        ("tap --ensemble sine -n 16 --beta 1 --theta 2".into(), "open; nothing contradicts", f64::NAN),
        (format!("{truth} --beta 0.4"), "the replica-symmetric prediction holds", 1.0),
        (format!("{truth} --beta 3"), "the replica-symmetric prediction fails", 0.0),
        (
            "tap --ensemble sk -n 256 --beta 0.5 --theta 0 --solver anderson".into(),
            "open; nothing contradicts",
            f64::NAN,
        ),
        ("amp -n 65536 --ensemble hadamard --nonlinearity tanh(x)".into(), "open; nothing contradicts", f64::NAN),
        (
            "overlap --method amp -n 2000 --snr 3 --side 0.01 --iterations 4 --damping 0.8".into(),
            "open, as AMP",
            f64::NAN,
        ),
        ("local-law --ensemble sine -n 512 --lambda 3".into(), "the local law holds", 1.0),
        ("local-law --matrix ring.txt --random-signs --lambda 3".into(), "the local law fails", 0.0),
        ("overlap --method amp -n 500 --snr 3 --samples 2".into(), "state evolution holds", 1.0),
        ("overlap --method exact -n 12 --snr 3 --samples 200".into(), "the replica prediction holds", 1.0),
        ("overlap --method exact -n 4 --no-theory".into(), "open, as there is no prediction", f64::NAN),
    ] {
        let said = folder.run(1, &format!("{job} -o run.h5 --force")).exits(0);
        let last = said.stdout.lines().last().unwrap();
        assert!(last.starts_with(&format!("Verdict: {verdict}")), "{job}\n{}", said.stdout);
        assert_eq!(said.stderr.contains(&format!("warning: {verdict}")), passed == 0.0, "{job}");
        let stored = folder.open("run.h5").scalar("checks/prediction_passed");
        assert_eq!(stored.to_string(), passed.to_string(), "{job}");
        folder.run(1, "show run.h5").exits(0).says(last);
    }
    assert!(!folder.run(1, &format!("{AMP} --theory-only")).exits(0).stdout.contains("Verdict"));
    folder.run(1, "tap --ensemble sk -n 100 --beta 0.5 --theta 1 --truth exact --theory-only").exits(0);
}

#[test]
fn data_of_another_model_fails_the_prediction() {
    let folder = Folder::new();
    folder.run(1, "overlap --method amp -n 600 --snr 0.3 --iterations 1 --save-instance -o weak.h5").exits(0);
    let said = folder.run(1, "overlap --method amp --snr 2 --instance weak.h5");
    assert!(said.stdout.lines().last().unwrap().starts_with("Verdict: state evolution fails"), "{}", said.stdout);
    // Both errors are tiny against the signal, but they are orders of magnitude apart.
    let linear = "overlap --method amp --model linear --prior gaussian --alpha 2";
    folder.run(1, &format!("{linear} -n 400 --noise 0.002 --save-instance -o noisy.h5")).exits(0);
    folder.run(1, &format!("{linear} --noise 0.002 --instance noisy.h5")).exits(0).says("state evolution holds");
    folder
        .run(1, &format!("{linear} --noise 1e-8 --instance noisy.h5"))
        .says("but the data are unlike those of the model");
}

#[test]
fn a_flag_without_effect_draws_a_warning_and_changes_nothing() {
    let folder = Folder::new();
    let tap = "tap -n 16 --beta 0.3 --theta 1";
    let [exact, amp] = ["exact", "amp"].map(|method| format!("overlap -n 4 --method {method}"));
    for (job, idle) in [
        (
            format!("{tap} --ensemble sk"),
            "--phi=2 --spectrum=semicircle --no-signs --normalize --random-signs --solve-tolerance=0.1 --probes=1 \
             --sweeps=9 --temperatures=3",
        ),
        (format!("{tap} --ensemble sk --solver bolthausen"), "--resolvent=iterative --precision=single --no-local-law"),
        ("amp -n 16 --ensemble sine --nonlinearity sign(x) --no-local-law".into(), "--entries=uniform --probes=2"),
        ("local-law -n 16 --ensemble haar --lambda 3".into(), "--no-signs --resolvent=iterative"),
        (
            exact.clone(),
            "--density=0.5 --alpha=2 --noise=3 --channel=linear --layer=1 --side-exponent=1 --side-shape=2 --replicas=6 \
             --sweeps=9 --temperatures=2 --free-energy --iterations=3 --tolerance=1 --damping=0.5 --start=informed \
             --between=1,2",
        ),
        (format!("{exact} --model probit"), "--order=3 --channel=linear --layer=1"),
        (format!("{exact} --model generative"), "--order=3"),
        (format!("{exact} --model committee"), "--snr=4 --noise=1"),
        (amp, "--draws=2"),
    ] {
        let plain = folder.run(1, &format!("{job} -o plain.h5 --force")).exits(0);
        assert!(!plain.stderr.contains("no effect"), "{job}: {}", plain.stderr);
        let run = folder.run(1, &format!("{job} {idle} -o idle.h5 --force")).exits(0);
        let dry_run = folder.run(1, &format!("{job} {idle} --dry-run")).exits(0);
        for flag in idle.split(' ').map(|flag| flag.split('=').next().unwrap()) {
            for said in [&run, &dry_run] {
                assert!(said.stderr.contains(&format!("{flag} has no effect")), "{job} {flag}: {}", said.stderr);
            }
        }
        let [a, b] = ["plain.h5", "idle.h5"].map(|name| folder.open(name));
        let compared = Vec::from_iter(
            a.paths().into_iter().filter(|path| path.starts_with("average/") || path.starts_with("theory/")),
        );
        let [a, b] = [a, b].map(|file| Vec::from_iter(compared.iter().flat_map(|path| file.values(path))));
        assert_eq!(distance_where_defined(&a, &b), 0.0, "{job}");
    }
}
