//! Scaling studies, and the cost model against the measured traffic.

use crate::TAP;
use crate::common::{self, Folder, distance, launcher};

#[test]
fn a_weak_study_is_launched_with_the_same_work_per_core() {
    let folder = Folder::new();
    folder.write("job.toml", "command = 'tap'\nensemble = 'sk'\nbeta = 0.8\ntheta = 1\nn = 200");
    let mut command = folder.command(1, "scaling job.toml --ranks 1,2 --weak --repeats 2 -o weak.h5 --launcher");
    common::run(command.arg(format!("{} -n {{ranks}}", launcher()))).exits(0).says("efficiency");
    let study = folder.open("weak.h5");
    assert_eq!((study.text("scaling"), study.values("runs/n")), ("weak".into(), vec![200.0, 252.0]));
    let (rates, efficiency) = (study.values("gflops/resolvent"), study.values("efficiency/resolvent"));
    assert!(distance(&efficiency, &[1.0, rates[1] / rates[0] / 2.0]) < 1e-12);
    assert!(folder.path("weak.svg").exists());
    folder.run(1, "scaling job.toml -o weak.h5").exits(2).says("--force");
}

#[test]
fn separate_runs_are_collected_without_their_warm_up() {
    let folder = Folder::new();
    let times = [2, 1].map(|ranks| {
        let run = folder.result(ranks, &format!("{TAP} -n 100 --samples 3 --group-size {ranks} --threads 1"));
        run.values("timing/resolvent")[1..].iter().sum::<f64>() / 2.0
    });
    folder.run(1, "scaling --collect result-0.h5 result-1.h5 -o strong.h5").exits(0);
    assert!(distance(&folder.open("strong.h5").values("speedup/resolvent"), &[1.0, times[1] / times[0]]) < 1e-12);
    folder.result(1, &format!("{TAP} -n 100 --samples 3 --iterations 2"));
    folder.run(1, "scaling --collect result-0.h5 result-2.h5 -o mixed.h5").exits(2).says("`iterations`");
}

#[test]
fn the_cost_model_foretells_the_traffic() {
    let (folder, job) = (Folder::new(), format!("{TAP} -n 1536"));
    for ranks in [2, 3] {
        let run = folder.result(ranks, &job);
        let measured: f64 =
            run.0.group("traffic").unwrap().datasets().unwrap().iter().map(|phase| run.scalar(&phase.name())).sum();
        let plan = folder.run(1, &format!("{job} --dry-run --ranks {ranks}")).exits(0).stdout;
        let planned: f64 = plan.split(" MB received").next().unwrap().rsplit(' ').next().unwrap().parse().unwrap();
        assert!((1e6 * planned / measured - 1.0).abs() < 0.2, "{planned} MB against {measured} bytes");
    }
}
