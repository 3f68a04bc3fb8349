//! Markov chains against enumeration, the identities, and the checks that guard both.

use crate::common::{Folder, Results, distance, largest};

const FINITE_MODELS: [&str; 12] = [
    "--model spiked -n 7 --rank 2 --snr 3",
    "--model spiked -n 6 --rank 3 --prior one-hot --snr 6",
    "--model spiked -n 9 --order 3 --snr 6",
    "--model asymmetric -n 3 --alpha 1.4 --rank 2 --snr 3 --prior rademacher --prior sparse --density 0.6",
    "--model asymmetric -n 4 --order 3 --snr 3",
    "--model linear -n 4 --rank 2 --prior sparse --density 0.4 --snr 2",
    "--model probit -n 10 --alpha 1.5 --snr 3",
    "--model probit -n 10 --alpha 1.2 --noise 0 --prior sparse --density 0.3",
    "--model committee -n 6 --rank 2 --alpha 1.5",
    "--model multilayer -n 4 --alpha 1.5,2,2 --channel probit,sign,linear --snr 3 --layer 1",
    "--model generative -n 8 --alpha 2 --channel sign --rank 2 --snr 3",
    "--model generative -n 6 --alpha 1.5 --noise 0.3 --snr 3 --layer 0",
];

/// The mean of `a − b`, in standard errors, for each entry of a per-sample array.
fn paired_scores(a: &Results, b: &Results, path: &str) -> Vec<f64> {
    assert_eq!(a.shape(path), b.shape(path), "{path}");
    let (samples, differences): (_, Vec<_>) =
        (a.shape(path)[0], a.values(path).iter().zip(b.values(path)).map(|(a, b)| a - b).collect());
    let (width, count) = (differences.len() / samples, samples as f64);
    let score = |entry: usize| {
        let values = || differences[entry..].iter().step_by(width);
        let mean = values().sum::<f64>() / count;
        mean / ((values().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0) / count).sqrt() + 1e-12)
    };
    (0..width).map(score).collect()
}

#[test]
fn chains_agree_with_enumeration_in_every_model() {
    for model in FINITE_MODELS {
        let run = |method| {
            Folder::new().result(1, &format!("overlap --no-theory {model} --side 0.03 --samples 24 --method {method}"))
        };
        let (exact, sampled) = (run("exact"), run("mcmc --free-energy --sweeps 600"));
        assert_eq!(sampled.scalar("checks/lemma_3_passed"), 1.0, "{model}");
        for name in [
            "overlap",
            "conjugate",
            "thermal",
            "thermal_about_replicas",
            "thermal_replicas",
            "thermal_conjugate",
            "mmse",
            "matrix_mmse",
            "free_energy",
            "free_energy_shift",
        ] {
            // Student's t with 23 degrees of freedom passes 5 once in 20000 times.
            let scores = paired_scores(&sampled, &exact, &format!("posterior/{name}"));
            assert!(largest(&scores) < 5.0, "{model}: {name} has the scores {scores:?}");
        }
        // Instance by instance too: ⟨Q⟩ has at most the thermal variance per independent draw.
        let draws = 4.0 * 600.0 / sampled.scalar("checks/autocorrelation_time");
        let variance = largest(&exact.values("posterior/thermal"));
        let gap = distance(&sampled.values("posterior/overlap"), &exact.values("posterior/overlap"));
        assert!(gap < 5.0 * (variance / draws).sqrt() && draws > 50.0, "{model}: {gap} from {draws} draws");
    }
}

#[test]
fn the_identities_hold_in_every_model() {
    let enumerated = FINITE_MODELS.map(|model| format!("{model} --method exact --samples 300"));
    let sampled = [
        "--model spiked -n 6 --rank 2 --snr 3 --prior gaussian",
        "--model asymmetric -n 5 --rank 2 --snr 3 --prior gaussian",
        "--model committee -n 4 --rank 2 --alpha 2 --prior gaussian --temperatures 4",
        "--model generative -n 6 --alpha 2 --channel linear --noise 0.4 --prior gaussian --snr 3 --temperatures 1",
    ];
    for flags in
        enumerated.into_iter().chain(sampled.map(|model| format!("{model} --method mcmc --sweeps 300 --samples 200")))
    {
        let result = Folder::new().result(1, &format!("overlap --no-theory {flags} --side 0.05"));
        assert_eq!(result.scalar("checks/nishimori_passed"), 1.0, "{flags}");
        assert_eq!(result.scalar("checks/conjugate_passed"), 1.0, "{flags}");
        // The lemma is about free energies, which chains measure only on request.
        let lemma = result.scalar("checks/lemma_3_passed");
        assert!(if flags.contains("--method exact") { lemma == 1.0 } else { lemma.is_nan() }, "{flags}: {lemma}");
    }
}

#[test]
fn a_student_with_the_wrong_snr_fails_nishimori() {
    for method in ["exact", "mcmc --sweeps 200"] {
        let flags = format!(
            "overlap --no-theory -n 10 --snr 1 --student-snr 6 --side 0.05 --samples 300 --method {method} -o out.h5"
        );
        let folder = Folder::new();
        folder.run(1, &flags).exits(0).says("fails");
        assert_eq!(folder.open("out.h5").scalar("checks/nishimori_passed"), 0.0);
    }
}

#[test]
fn chains_that_have_not_mixed_are_flagged() {
    let folder = Folder::new();
    let spiked = "overlap --no-theory --method mcmc -n 64 --rank 2 --snr 2 --side 0.05 --samples 4";
    folder.run(1, spiked).exits(0).says("The chains have mixed");
    folder.run(1, &format!("{spiked} --sweeps 30")).exits(0).says("4 of 4 instances have not mixed");
    // Without tempering, single flips do not connect the states that the committee allows.
    let committee =
        "overlap --no-theory --method mcmc --model committee -n 8 --rank 2 --alpha 2 --side 0.05 --samples 6";
    assert!(folder.result(1, &format!("{committee} --temperatures 1 --sweeps 2000")).scalar("checks/unmixed") >= 5.0);
    assert_eq!(folder.result(1, committee).scalar("checks/unmixed"), 0.0);
}

#[test]
fn only_the_side_channel_makes_the_overlap_concentrate() {
    let thermal = |n: usize, side: f64| {
        let flags =
            format!("overlap --no-theory --method mcmc -n {n} --rank 2 --snr 2 --side {side} --samples 6 --sweeps 600");
        Folder::new().result(1, &flags).scalar("average/thermal")
    };
    // At λ = 0 it tends to 2q² = 0.76, with the replica value q = 0.618.
    assert!(thermal(256, 0.0) > 0.5);
    assert!(thermal(256, 0.05) < thermal(32, 0.05) / 4.0);
}

#[test]
fn stored_draws_have_the_posterior_moments() {
    for model in ["--model spiked -n 7 --rank 2 --snr 3", "--model committee -n 6 --rank 2"] {
        let result =
            Folder::new().result(1, &format!("overlap --no-theory {model} --side 0.05 --method exact --draws 4000"));
        let (draws, error) = (result.values("draws/overlap"), (result.scalar("posterior/thermal") / 4000.0).sqrt());
        let mean: Vec<_> = (0..4).map(|entry| draws[entry..].iter().step_by(4).sum::<f64>() / 4000.0).collect();
        assert!(distance(&mean, &result.values("posterior/overlap")) < 4.0 * error, "{model}");
    }
}

#[test]
fn results_do_not_depend_on_the_ranks() {
    for (flags, tolerance) in [
        ("--method exact -n 21 --snr 2", 1e-12),
        ("--method exact --model generative -n 9 --alpha 0.5 --channel sign", 1e-12),
        ("--method mcmc --model probit -n 12 --noise 0 --replicas 5 --sweeps 200 --samples 3", 0.0),
    ] {
        let [alone, shared] = [1, 3].map(|ranks| {
            Folder::new().result(ranks, &format!("overlap --no-theory --side 0.05 --group-size {ranks} {flags}"))
        });
        for path in
            ["posterior/log_partition", "posterior/overlap", "posterior/thermal", "average/mmse", "draws/overlap"]
        {
            assert!(distance(&alone.values(path), &shared.values(path)) <= tolerance, "{flags}: {path}");
        }
    }
}
