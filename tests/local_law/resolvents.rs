//! Each way to find G against a plain complex inverse of the saved matrix.

use crate::common::distance;
use crate::{folder, with_reference};

/// The bulk, the edge and outside, down to η = 1/N.
const GRID: &str = "--energy 0.5,-2,3 --eta-exponent 0.3,1 --save-matrix";
const SHARES: &str = "'shares': [0.25, 0.75]";

/// Each ensemble's flags, and its law in the words of the reference.
fn ensembles() -> [(&'static str, String); 7] {
    [
        ("sk --entries student --nu 5", "{}".into()),
        ("sk --degree 9 --entries rademacher", "{}".into()),
        ("sk --band 17", "{'band': 17}".into()),
        ("sk --profile B.txt --shares 0.25,0.75", format!("{{'profile': [[3, 0.4], [0.4, 0.2]], {SHARES}}}")),
        ("hopfield --phi 0.5", "{'phi': 0.5}".into()),
        ("hopfield --phi 2 --entries rademacher", "{'phi': 2}".into()),
        (
            "hopfield --phi 2 --population sigma.txt --shares 0.25,0.75",
            format!("{{'phi': 2, 'population': [3, 0.5], {SHARES}}}"),
        ),
    ]
}

#[test]
fn the_inversion_is_right_on_any_ranks() {
    let folder = folder();
    let mut checks = String::new();
    for (ranks, n) in [(1, 301), (2, 301), (3, 301), (5, 301), (5, 3), (2, 1100)] {
        let grid = if n > 1000 { "--energy 0.5 --eta-exponent 1 --save-matrix" } else { GRID };
        folder
            .run(ranks, &format!("local-law --ensemble sk -n {n} {grid} --resolvent dense -o {ranks}-{n}.h5"))
            .exits(0);
        checks += &format!("check_stored('{ranks}-{n}.h5', {{}})\n");
    }
    let single = "local-law --ensemble sk -n 301 --energy 0.5,3 --eta 0.1 --precision single --save-matrix";
    folder.run(3, &format!("{single} -o single.h5")).exits(0);
    // The same check must fail with the roundoff of doubles, and against another law.
    checks += "check_stored('single.h5', {}, np.finfo('f').eps)
for wrong in [('single.h5', {}), ('1-301.h5', {'phi': 1})]:
    try: check_stored(*wrong)
    except AssertionError: continue
    sys.exit('the check cannot fail')";
    with_reference(&folder, &checks);
}

#[test]
fn the_three_paths_find_the_same_resolvent_of_every_ensemble() {
    let folder = folder();
    let mut checks = String::new();
    for ((index, (ensemble, case)), ranks) in ensembles().iter().enumerate().zip([1, 2, 3].into_iter().cycle()) {
        let job = format!("local-law --ensemble {ensemble} -n 160 {GRID}");
        folder.run(ranks, &format!("{job} --resolvent dense -o dense-{index}.h5")).exits(0);
        folder.run(1, &format!("{job} --resolvent eigen --threads 2 -o eigen-{index}.h5")).exits(0);
        folder.run(ranks, &format!("{job} --resolvent iterative --probes 3 -o probed-{index}.h5")).exits(0);
        let [dense, eigen, probed] =
            ["dense", "eigen", "probed"].map(|path| folder.open(&format!("{path}-{index}.h5")));
        for other in [eigen, probed] {
            assert!(distance(&dense.values("matrix/coupling"), &other.values("matrix/coupling")) < 1e-14, "{ensemble}");
        }
        checks += &format!("check_stored('dense-{index}.h5', {case}); check_stored('eigen-{index}.h5', {case})\n");
        checks += &format!("check_probed('probed-{index}.h5', {case}, 3, 1e-10)\n");
    }
    with_reference(&folder, &checks);
}

#[test]
fn the_eigendecomposition_gives_the_spectrum_and_the_diagonal_alone() {
    let folder = folder();
    folder.run(1, &format!("local-law --ensemble sk -n 150 {GRID} --diagonal-only -o run.h5")).exits(0);
    let absent = "['entrywise_deviation', 'entrywise_ratio']";
    with_reference(&folder, &format!("check_stored('run.h5', {{}}, absent={absent}); check_spectrum('run.h5')"));
    assert!(folder.open("run.h5").values("complex_law/ward_residual").iter().all(|residual| residual.is_nan()));
}

#[test]
fn a_fast_transform_and_a_users_matrix_are_their_own_law() {
    let folder = folder();
    let mut checks = String::new();
    for (ensemble, ranks) in
        [("hadamard --spectrum semicircle", 2), ("walsh", 1), ("sine", 3), ("cosine", 2), ("haar", 2)]
    {
        let (job, name) = (format!("local-law --ensemble {ensemble} -n 128 {GRID}"), &ensemble[..4]);
        folder.run(ranks, &format!("{job} -o {name}.h5")).exits(0);
        folder.run(1, &format!("{job} --resolvent eigen -o {name}-eigen.h5")).exits(0);
        checks += &format!("check_probed('{name}.h5', None, 4, 0)\n");
        checks += &format!("check_stored('{name}-eigen.h5', None, absent=['averaged_deviation'])\n");
    }
    with_reference(&folder, &(checks + "np.save('J.npy', reference.fixed_matrix(130))"));
    folder
        .run(3, &format!("local-law --matrix J.npy --random-signs --normalize {GRID} -o own.h5"))
        .exits(0)
        .says("its own law");
    with_reference(&folder, "check_stored('own.h5', None, absent=['averaged_deviation'])");
}

#[test]
fn probes_estimate_the_law_of_a_users_matrix() {
    let folder = folder();
    with_reference(&folder, "np.save('J.npy', reference.fixed_matrix(400))");
    let [exact, probed] = ["dense", "iterative"]
        .map(|path| folder.result(2, &format!("local-law --matrix J.npy --energy 0.5 --eta 0.3 --resolvent {path}")));
    // Each of 16 probes is off by the isotropic deviation.
    let error = exact.scalar("theory/isotropic_deviation") / 4.0;
    for path in ["theory/stieltjes_real", "theory/stieltjes_imag"] {
        assert!((exact.scalar(path) - probed.scalar(path)).abs() < 4.0 * error, "{path}");
    }
}

#[test]
fn probes_refuse_a_law_that_their_tolerance_would_lose() {
    let folder = folder();
    with_reference(&folder, "np.save('J.npy', 1e-6 * reference.fixed_matrix(60))");
    let job = "local-law --matrix J.npy --energy 0.5 --eta 0.3 --resolvent";
    folder.run(1, &format!("{job} iterative")).exits(3).says("too near to a multiple of I");
    folder.run(1, &format!("{job} dense")).exits(0);
}

#[test]
fn a_spiked_haar_matrix_does_not_depend_on_the_ranks() {
    let (folder, job) = (folder(), "local-law --ensemble haar -n 200 --spike 2 --energy 0.5 --eta 0.05");
    let [one, three] = [1, 3].map(|ranks| folder.result(ranks, &format!("{job} --group-size {ranks}")));
    for path in ["complex_law/entrywise_deviation", "spectrum/highest_eigenvalue"] {
        assert!(distance(&one.values(path), &three.values(path)) < 1e-9, "{path}");
    }
}

#[test]
fn a_spike_enters_the_equivalent_on_every_path() {
    let folder = folder();
    let job = format!("local-law -n 128 {GRID} --spike 1.7 --spike-direction flat --ensemble");
    for (ranks, flags, name) in [
        (3, "sk --resolvent dense", "dense"),
        (1, "sk --resolvent eigen", "eigen"),
        (2, "sk --resolvent iterative", "probed"),
        (2, "hadamard --spectrum semicircle", "fast"),
    ] {
        folder.run(ranks, &format!("{job} {flags} -o {name}.h5")).exits(0);
    }
    folder.run(2, &format!("local-law -n 128 {GRID} --ensemble sk --spike -1.7 -o random.h5")).exits(0);
    folder.run(1, &format!("local-law -n 128 {GRID} --ensemble sk -o without.h5")).exits(0);
    with_reference(
        &folder,
        "check_stored('dense.h5', {}, spike=1.7); check_stored('eigen.h5', {}, spike=1.7)
check_probed('probed.h5', {}, 4, 1e-10, spike=1.7); check_probed('fast.h5', None, 4, 0, spike=1.7)
eigen, spiked, without = (h5py.File(name + '.h5') for name in ['eigen', 'random', 'without'])
top = np.linalg.eigh(eigen['matrix/coupling'][0])[1][:, -1]
close(eigen['spectrum/outlier_overlap'][0], top.sum() ** 2 / 128, 1e-12, 'the overlap')
x = np.sign(spiked['matrix/coupling'][0, 0] - without['matrix/coupling'][0, 0]) / 128**0.5
assert abs(x.sum()) < 4
check_stored('random.h5', {}, spike=-1.7, x=x)",
    );
}

#[test]
fn the_histograms_count_the_normalised_entries() {
    let folder = folder();
    let job = "local-law --ensemble sk -n 200 --save-matrix";
    folder.run(3, &format!("{job} --lambda 3 -o real.h5")).exits(0);
    folder.run(2, &format!("{job} --energy 1.5 --eta 0.2 -o complex.h5")).exits(0);
    with_reference(
        &folder,
        "real, file = h5py.File('real.h5'), h5py.File('complex.h5')
entries = lambda z: 200**0.5 * np.linalg.inv(z * np.eye(200) - real['matrix/coupling'][0])[np.tril_indices(200, -1)]
check_histogram(real['local_law/entry_histogram'][0], entries(3) / real['theory/sigma_psi2'][()] ** 0.5)
law = reference.semicircle(1.5 + 0.2j)
turned = (entries(1.5 + 0.2j) * np.exp(-0.5j * np.angle(law.square))).real
check_histogram(file['complex_law/entry_histogram'][0, 0, 0], turned / np.sqrt((law.variance + abs(law.square)) / 2))",
    );
}
