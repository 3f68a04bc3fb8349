//! Where AMP stops, and what it says of a run that does not settle.

use crate::common::{Folder, distance};
use crate::own_data::{quiet, with_files};

const AMP: &str = "overlap --no-theory --threads 1 --method amp";

#[test]
fn damping_does_not_make_a_run_look_converged() {
    let (folder, flags) = (Folder::new(), format!("{AMP} -n 200 --model linear --alpha 2"));
    let damped = format!("{flags} --tolerance 1e-2 --damping 0.99");
    folder.run(1, &format!("{damped} -o short.h5")).exits(3).says("raise --iterations, or lower --damping");
    assert!(folder.open("short.h5").scalar("average/mmse") > 0.0);
    let [settled, slow] = [flags, format!("{damped} --iterations 2000")].map(|flags| folder.result(1, &flags));
    assert!((settled.scalar("average/mmse") - 0.258).abs() < 5e-4);
    // With m within twice the tolerance of the fixed point, ‖X − m‖ is too.
    assert!((slow.scalar("average/mmse").sqrt() - settled.scalar("average/mmse").sqrt()).abs() < 2e-2);
}

#[test]
fn damping_does_not_forget_an_informed_start() {
    let flags = format!("{AMP} -n 300 --model probit --noise 0 --alpha 1.3 --damping 0.9 --start");
    let [informed, prior] = ["informed", "prior"].map(|start| Folder::new().result(1, &format!("{flags} {start}")));
    assert!(informed.scalar("average/mmse").abs() < 1e-9 && prior.scalar("average/mmse") > 0.1);
}

#[test]
fn a_short_step_away_from_an_unstable_fixed_point_is_no_rest() {
    let (folder, flags) = (Folder::new(), format!("{AMP} -n 200 --snr 4 --side 1e-7"));
    let error = |more: &str| folder.result(1, &format!("{flags} {more}")).scalar("average/matrix_mmse");
    let settled = error("");
    assert!(settled < 0.5);
    for more in ["--tolerance 1e-2", "--tolerance 1e-2 --damping 0.7"] {
        assert!((error(more) - settled).abs() < 4e-2, "{more}");
    }
}

#[test]
fn an_estimate_that_has_become_exact_is_kept() {
    let folder = with_files(
        "x = rng.normal(size=200) * (rng.random(200) < 0.1)\n\
         design, first = gaussian(120, 200), gaussian(200, 200)\n\
         for noise in 1e-10, 1e-6:\n  \
           save(f'{noise:.0e}.h5', design=design, signal=x, observations=design @ x + noise**0.5 * rng.normal(size=120))\n\
         hidden = first @ x + 1e-4 * rng.normal(size=200)\n\
         save('hidden.h5', design=first, design_layer2=design, signal=x, signal_layer1=hidden, observations=design @ hidden)",
    );
    let flags = format!("{AMP} --prior gauss-bernoulli");
    for (more, noise) in [
        ("linear --noise 0 --instance 1e-10.h5", 1e-10),
        ("linear --noise 0 --instance 1e-06.h5", 1e-6),
        ("linear --noise 1e-10 --instance 1e-06.h5", 1e-6),
        ("multilayer --channel linear --noise 0 --instance hidden.h5", 1e-8),
    ] {
        folder.run(1, &format!("{flags} --model {more} -o run.h5 --force")).exits(0).says("added the noise");
        let result = folder.open("run.h5");
        assert!(result.scalar("average/mmse") < 2.0 * noise && result.scalar("amp/status") == 0.0, "{more}");
    }
    let (_, told) = quiet(&folder, &format!("{flags} --model linear --noise 1e-10 --instance 1e-10.h5"));
    assert!(told.scalar("average/mmse") < 1e-10 && told.scalar("amp/added_noise") == 0.0);
}

#[test]
fn residuals_expose_variances_that_the_data_belie() {
    let folder = with_files(
        "design, x = gaussian(300, 100), rng.normal(size=100)\n\
         save('noisy.h5', design=design, observations=design @ x + 0.1 * rng.normal(size=300))\n\
         save('flips.h5', design=design, observations=np.sign(design @ np.sign(x) + 0.5 * rng.normal(size=300)))",
    );
    let linear = format!("{AMP} --model linear --prior gaussian --instance noisy.h5");
    let (_, right) = quiet(&folder, &format!("{linear} --noise 0.01"));
    assert!(distance(&right.values("amp/residual_ratio"), &[1.0]) < 5.0 * (2.0 / 300f64).sqrt());
    folder.run(1, &format!("{linear} --noise 1e-4")).exits(0).says("far larger").says("check --noise");
    folder.run(1, &format!("{linear} --noise 0.1")).exits(0).says("far smaller");
    let probit = format!("{AMP} --model probit --instance flips.h5");
    quiet(&folder, &format!("{probit} --noise 0.25"));
    folder.run(1, &format!("{probit} --noise 0")).exits(3).says("check --noise");
    folder.run(1, &format!("{AMP} -n 200 --snr 30 --student-snr 2")).exits(0).says("far larger");
}

#[test]
fn the_advice_fits_the_run() {
    let folder = Folder::new();
    let (run, _) = quiet(&folder, &format!("{AMP} -n 100 --model linear --iterations 4"));
    assert!(!run.says("raise --iterations").stdout.contains("--damping"));
    // At a high snr the scale of a Gaussian spike flips between two values.
    let flipping = format!("{AMP} -n 100 --snr 3000 --prior gaussian --side 0.01");
    let run = folder.run(1, &flipping).exits(0).says("oscillated").says("try --damping 0.5");
    assert!(!run.stderr.contains("--iterations"));
    assert_eq!(quiet(&folder, &format!("{flipping} --damping 0.5")).1.scalar("amp/status"), 0.0);
    folder.run(1, &format!("{AMP} -n 100 --model linear --tolerance 1e-30")).exits(3).says("raise --tolerance");
}
