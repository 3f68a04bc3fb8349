//! Users' instances, and what is refused.

use crate::common::{Folder, distance};

#[test]
fn a_saved_instance_gives_the_same_results_with_its_sizes_left_out() {
    for (model, sizes) in [
        ("--order 3 --snr 4", "-n 5 --rank 2"),
        ("--model asymmetric --order 3", "-n 2 --alpha 1,1.5,2"),
        ("--model committee", "-n 4 --rank 3 --alpha 1.5"),
        ("--model multilayer --layer 0", "-n 3 --alpha 2,1.4"),
        ("--model generative --channel sign", "-n 9 --alpha 1.8 --rank 2"),
    ] {
        let (folder, flags) = (Folder::new(), format!("overlap --no-theory --method exact --samples 3 {model}"));
        folder.run(1, &format!("{flags} {sizes} --side 0.1 --save-instance -o saved.h5")).exits(0);
        let (saved, read) = (folder.open("saved.h5"), folder.result(1, &format!("{flags} --instance saved.h5")));
        for path in ["posterior/log_partition", "posterior/conjugate", "estimate/mean", "average/total"] {
            assert_eq!(distance(&saved.values(path), &read.values(path)), 0.0, "{model}: {path}");
        }
    }
}

/// Saves a probit instance, and writes its `design` and labels `y` as `own.h5` after `edit`.
fn own_data(edit: &str) -> Folder {
    let folder = Folder::new();
    folder
        .run(
            1,
            "overlap --no-theory --method exact --model probit -n 9 --alpha 2 --noise 0 --save-instance -o saved.h5",
        )
        .exits(0);
    folder.python(&format!(
        "import h5py, numpy\n\
         saved = h5py.File('saved.h5')['instance']\n\
         design, y = saved['design'][0], saved['observations'][0, :, 0].astype(int)\n\
         {edit}\n\
         with h5py.File('own.h5', 'w') as own: own['instance/design'], own['instance/observations'] = design, y"
    ));
    folder
}

const OWN: &str = "overlap --no-theory --model probit --noise 0 --instance own.h5 --method";

#[test]
fn data_without_a_signal_give_what_replicas_can() {
    let folder = own_data("");
    let (saved, exact) = (folder.open("saved.h5"), folder.result(1, &format!("{OWN} exact")));
    for path in ["estimate/mean", "posterior/replica_overlap", "posterior/thermal_replicas", "posterior/variance"] {
        assert_eq!(distance(&saved.values(path), &exact.values(path)), 0.0, "{path}");
    }
    assert!(exact.scalar("average/overlap").is_nan() && exact.scalar("average/mmse").is_nan());
    let sampled = folder.result(1, &format!("{OWN} mcmc --sweeps 4000"));
    let error = (sampled.scalar("mixing/autocorrelation_time") / 16000.0).sqrt();
    assert!(distance(&sampled.values("estimate/mean"), &exact.values("estimate/mean")) < 4.0 * error);
    folder.run(1, &format!("{OWN} exact --side 0.1")).exits(2).says("needs the signal");
    folder.run(1, &format!("{OWN} exact --samples 2")).exits(2).says("and this run needs 2");
}

#[test]
fn damaged_data_are_named() {
    for (edit, code, message) in [
        ("y = 2 * y", 2, "labels must be ±1"),
        ("y = y[:-1]", 2, "has the shape [17]"),
        ("design[3, 1] = numpy.nan", 2, "holds NaN at entry 28"),
        ("design[1], y[1] = design[0], -y[0]", 3, "no state of the prior gives these labels"),
    ] {
        own_data(edit).run(2, &format!("{OWN} exact")).exits(code).says(message);
    }
}

#[test]
fn impossible_requests_are_refused_with_their_cause() {
    let folder = Folder::new();
    folder.write("negative.csv", "1,0.5\n-1,-0.5\n");
    folder.write("pairs.csv", "1,0,1\n0,1,3\n");
    for (flags, message) in [
        ("--method exact -n 33", "2^33.0 states, and enumeration stops at 2^32; use --method mcmc"),
        ("--method exact -n 4 --prior gaussian", "continuous variable cannot be enumerated; use --method mcmc"),
        ("--method exact -n 4 --model generative --channel linear", "continuous"),
        ("--method mcmc -n 4 --model linear --noise 0", "--method amp"),
        ("--method mcmc -n 4 --replicas 2", "--replicas"),
        ("--method mcmc -n 4 --free-energy --temperatures 1", "--free-energy"),
        ("-n 4", "--method"),
        ("--method exact", "-n"),
        ("--method exact -n 4 --snr nan", "--snr"),
        ("--method exact -n 4 --model multilayer --alpha 1,2,3 --noise 1,2", "--noise has 2 values for 3"),
        ("--method exact -n 4 --model multilayer --layer 2", "--layer must be at most 1"),
        ("--method exact -n 4 --rank 2 --subset 0,2", "--subset"),
        ("--method exact -n 4 --rank 2 --side 1 --side-shape 1,2,2,1", "negative eigenvalue"),
        ("--method exact -n 4 --prior rademaker", "nor a file"),
        ("--method exact -n 4 --prior negative.csv", "weights"),
        ("--method exact -n 4 --prior pairs.csv --rank 3", "2 coordinates, but K = 3"),
        ("--method exact --instance pairs.csv", "as HDF5"),
    ] {
        folder.run(1, &format!("overlap --no-theory {flags}")).exits(2).says(message);
    }
}
