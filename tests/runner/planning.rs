//! `--dry-run` for an allocation. How well it foretells the time is for `make bench-long` to measure.

use crate::TAP;
use crate::common::{Finished, Folder};

const NODES: &str = "--dry-run --memory-per-node 128G --cores-per-node 64";

fn line<'a>(plan: &'a Finished, start: &str) -> &'a str {
    plan.stdout.lines().find(|line| line.contains(start)).unwrap_or_else(|| panic!("{start}\n{}", plan.stdout))
}

#[test]
fn a_plan_fits_its_nodes_or_is_refused_with_the_nodes_that_would_do() {
    let folder = Folder::new();
    let job = format!("{TAP} -n 400000 {NODES}");
    let refusal = folder.run(2, &format!("{job} --nodes 4")).exits(1).says("not enough memory").says("fits on 8 of");
    assert!(refusal.stdout.is_empty());
    folder.run(1, &format!("{job} --nodes 7")).exits(1);
    let plan = folder.run(1, &format!("{job} --nodes 8")).exits(0).says("1 of 8 ranks to a sample");
    plan.says("sbatch --nodes=8 --ntasks-per-node=1 --cpus-per-task=64").says("checkpoints of 960 GB");
    let with_truth = folder.run(1, &format!("{TAP} -n 200000 --truth mcmc {NODES} --nodes 16")).exits(1);
    assert!(!with_truth.says("not enough memory").stderr.contains("--precision single"));
    let huge = format!("{TAP} -n 100 --samples 2000000000 --save-matrix {NODES} -o run.h5");
    folder.run(1, &huge).exits(1).says("not enough disk");
    assert!(folder.find("", "").is_empty());
    for size in ["128", "-1G", "nanG", "G"] {
        folder.run(1, &format!("{TAP} -n 8 --dry-run --memory-per-node={size}")).exits(2).says("with its unit");
    }
}

#[test]
fn many_samples_get_a_core_each_as_far_as_the_memory_goes() {
    let folder = Folder::new();
    let job = "overlap --method exact -n 16 --samples 100000 --nodes 2 --dry-run --cores-per-node 64";
    let plan = folder.run(1, &format!("{job} --memory-per-node 128G")).exits(0).says("128 of 1 rank to a sample");
    plan.says("--ntasks-per-node=64 --cpus-per-task=1").says("no checkpoints");
    // A node holds 17 ranks, and an enumeration of this size has work for two cores.
    folder.run(1, &format!("{job} --memory-per-node 600MB")).exits(0).says("34 of 1 rank").says("--cpus-per-task=2");
}

#[test]
fn the_sbatch_line_runs_the_same_job_whatever_its_words() {
    let folder = Folder::new();
    folder.write("my $J's.txt", "0 0.5 0.1\n0.5 0 0.2\n0.1 0.2 0\n");
    for config in [
        "command = 'amp'\nmatrix = \"my $J's.txt\"\nnonlinearity = '-2*abs(x) + x^2'\niterations = 2\nno-local-law = true",
        "command = 'overlap'\nmodel = 'multilayer'\nalpha = [2, 1.5]\nmethod = 'amp'\nn = 20\nfirst-sample = 3",
    ] {
        folder.write("job.toml", config);
        let job = format!("{} --config job.toml", config.split('\'').nth(1).unwrap());
        let plan = folder.run(1, &format!("{job} --dry-run --nodes 1 --cores-per-node 1")).exits(0);
        let arguments = line(&plan, "sbatch").split_once("jobs/requeue.sbatch").unwrap().1;
        folder.shell(&format!("'{}' {arguments} -o submitted.h5 --force", env!("CARGO_BIN_EXE_semiamp")));
        assert_eq!(folder.open("submitted.h5").text("config"), folder.result(1, &job).text("config"));
    }
}

#[test]
fn a_sweep_is_planned_for_its_costliest_point() {
    let folder = Folder::new();
    let study = |sizes: &str| {
        folder.write(
            "study.toml",
            format!("command = 'local-law'\nensemble = 'sine'\nlambda = 3\n[sweep]\nn = [{sizes}]"),
        );
        folder.run(1, &format!("sweep study.toml -o grid --samples 200 {NODES} --nodes 2"))
    };
    let plan = study("100, 1000").exits(0).says("128 of 1 rank to a sample of the costliest point");
    assert!(line(&plan, "sbatch").ends_with("--array=0-0 jobs/sweep.sbatch study.toml --samples=200"));
    study("100, 100000000000").exits(1).says("not enough memory");
    assert!(!folder.path("grid").exists());
}

#[test]
fn a_sweep_keeps_the_nodes_that_its_largest_point_needs() {
    let folder = Folder::new();
    let fixed = "command = 'tap'\nensemble = 'hadamard'\nn = 268435456\nbeta = 1.2\ntheta = 1.5";
    folder.write("study.toml", format!("{fixed}\n[sweep]\nsave-iterates = ['none', 'all']"));
    let sweep = "sweep study.toml -o elsewhere/grid --dry-run --memory-per-node 12G --cores-per-node 64";
    folder.run(1, &format!("{sweep} --nodes 4")).exits(0).says("sbatch --nodes=4");
    folder.run(1, &format!("{sweep} --nodes 2")).exits(1).says("fits on 3 of");
    folder.run(1, &format!("{sweep} --nodes 3")).exits(0).says("sbatch --nodes=3");
}

#[test]
fn chains_get_no_more_cores_and_nodes_than_they_can_use() {
    let folder = Folder::new();
    let job = format!("overlap -n 200 --method mcmc --sweeps 4000 --snr 2 --temperatures 1 --replicas 4 {NODES}");
    let plan = folder.run(1, &format!("{job} --samples 16 --nodes 8 --group-size 1 --threads 4")).exits(0);
    plan.says("of which this job can use 1").says("sbatch --nodes=1 --ntasks-per-node=16");
    folder.run(1, &format!("{job} --samples 16")).exits(0).says("--ntasks-per-node=16 --cpus-per-task=4");
    let one_truth = format!("{TAP} -n 2000 --truth mcmc {NODES} --nodes 16");
    folder.run(1, &one_truth).exits(0).says("sbatch --nodes=1 ");
    folder.run(1, &format!("{job} --threads 65")).exits(2).says("more than the 64 cores");
}

#[test]
fn the_planned_disk_counts_the_small_arrays_and_the_averages() {
    let folder = Folder::new();
    for job in [
        "tap --ensemble sk -n 16 --beta 0.5 --theta 1 --save-iterates none --samples 1000",
        "tap --ensemble sk -n 16 --beta 0.5 --theta 1 --iterations 400",
        "amp --ensemble sine -n 16 --lambda 3 --nonlinearity tanh(x) --iterations 60 --save-iterates last --samples 150",
    ] {
        let plan = folder.run(1, &format!("{job} {NODES}")).exits(0);
        let megabytes = line(&plan, "results of").split_once("results of ").unwrap().1.split_once(" MB").unwrap().0;
        let planned = 1e6 * megabytes.parse::<f64>().unwrap();
        folder.run(1, &format!("{job} -o run.h5 --force"));
        let stored = std::fs::metadata(folder.path("run.h5")).unwrap().len() as f64;
        // The plan knows the predictions and HDF5's own records only roughly. They do not grow with the samples.
        assert!((stored - planned).abs() < 5e5 && planned > 5e6, "{job}: {planned} and {stored}");
    }
}

#[test]
fn a_plan_says_that_the_batch_scripts_replace_nothing() {
    let folder = Folder::new();
    let job = format!("{TAP} -n 8 -o run.h5 --force {NODES}");
    assert!(!folder.run(1, &job).exits(0).stderr.contains("exists"));
    std::fs::create_dir(folder.path("run.h5.partial")).unwrap();
    folder.run(1, &job).exits(0).says("run.h5.partial exists");
    folder.run(1, &format!("{TAP} -n 8 -o run.h5.partial {NODES}")).exits(2).says("must be a plain file");
    folder.write("study.toml", "command = 'local-law'\nensemble = 'sine'\nlambda = 3\n[sweep]\nn = [20, 30]");
    folder.run(1, "sweep study.toml -o grid").exits(0);
    let sweep = format!("sweep study.toml -o grid {NODES}");
    assert!(!folder.run(1, &sweep).exits(0).stderr.contains("exists"));
    let plan = folder.run(1, &format!("{sweep} --force")).exits(0).says("grid exists");
    assert!(!line(&plan, "sbatch").contains("--force"));
}
