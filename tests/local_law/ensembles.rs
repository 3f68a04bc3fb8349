//! The ensembles have the variances that they claim, and the checks tell which of them are semi-random.

use crate::{folder, mean, with_reference};

#[test]
fn the_entries_have_their_variances() {
    let folder = folder();
    for (name, ensemble) in [
        ("band", "sk --band 20 --entries rademacher"),
        ("profile", "sk --profile B.txt --shares 0.25,0.75 --entries rademacher"),
        ("diluted", "sk --degree 30 --entries rademacher"),
        ("student", "sk --entries student --nu 3"),
        ("population", "hopfield --population sigma.txt --phi 4 --entries rademacher"),
    ] {
        folder
            .run(2, &format!("local-law --ensemble {ensemble} -n 400 --energy 0 --eta 1 --save-matrix -o {name}.h5"))
            .exits(0);
    }
    with_reference(
        &folder,
        "from scipy import stats
J, below = lambda name: h5py.File(name + '.h5')['matrix/coupling'][0], np.tril_indices(400, -1)
apart = below[0] - below[1]
close(J('band')[below] ** 2, (np.minimum(apart, 400 - apart) <= 20) / 41, 1e-15, 'the band')
classes = np.repeat([0, 1], [100, 300])
close(400 * J('profile')[below] ** 2, np.array([[3, 0.4], [0.4, 0.2]])[classes][:, classes][below], 1e-14, 'the profile')
edges = J('diluted')[below][J('diluted')[below] != 0]
close(edges**2, 1 / 30, 1e-15, 'the edges')
close(len(edges), 15 * 399, 5 * (15 * 399) ** 0.5, 'their number')
assert not J('diluted').diagonal().any()
assert stats.kstest(20 * J('student')[below] * 3**0.5, 't', (3,)).pvalue > 1e-4
assert stats.kstest(20 * J('student')[below] * 3**0.5, 't', (4,)).pvalue < 1e-4
close(J('population').diagonal(), 2 * np.repeat([3, 0.5], 200), 1e-13, 'the population')",
    );
}

#[test]
fn each_ensemble_follows_its_own_equivalent_and_a_sparse_graph_does_not() {
    let folder = folder();
    let job = "local-law -n 400 --energy 0.5 --eta 0.1 --samples 12 --ensemble";
    for ensemble in
        ["sk", "sk --band 80", "sk --profile B.txt", "hopfield --phi 2 --population sigma.txt", "sk --spike 2"]
    {
        folder.run(1, &format!("{job} {ensemble}")).exits(0).says("the local law holds");
    }
    folder.run(1, &format!("{job} sk --degree 4 --entries rademacher")).exits(0).says("the local law fails");
}

#[test]
fn localised_states_lose_their_repulsion() {
    let folder = folder();
    let job = "local-law --ensemble sk -n 500 --energy 0 --eta 0.1 --diagonal-only --samples 8";
    let [whole, narrow] = ["", "--band 1"].map(|band| folder.result(1, &format!("{job} {band}")));
    // One ratio has a standard deviation of 0.28 at most, and is correlated with its two neighbours.
    let error = 0.28 * (3.0f64 / (8.0 * 500.0)).sqrt();
    assert!((mean(&whole, "mean_gap_ratio") - 0.5307).abs() < 3.0 * error);
    assert!((mean(&narrow, "mean_gap_ratio") - 0.3863).abs() < 3.0 * error);
    // E Σuᵢ⁴ = 3/(N + 2), and the mean of its inverse is larger by a relative 8/(3N).
    assert!((mean(&whole, "mean_participation_ratio") - 1.0 / 3.0).abs() < 3.0 / 500.0);
    assert!(mean(&narrow, "mean_participation_ratio") < 10.0 / 500.0);
}

#[test]
fn tap_iterates_with_the_saved_matrix_on_both_paths() {
    let folder = folder();
    let ensembles = [
        "sk --band 30",
        "sk --profile B.txt",
        "sk --degree 20",
        "sk --entries student --nu 9",
        "sk --spike 0.7",
        "hopfield --population sigma.txt",
    ];
    for (index, ensemble) in ensembles.iter().enumerate() {
        let job = format!("tap --ensemble {ensemble} -n 200 --beta 0.3 --theta 1.5 --iterations 4 --save-matrix");
        folder.run(1, &format!("{job} -o {index}.h5")).exits(0);
        folder.run(3, &format!("{job} --resolvent iterative --solve-tolerance 1e-13 -o solved-{index}.h5")).exits(0);
    }
    let fast = "tap --ensemble hadamard --spike 0.7 -n 256 --beta 0.3 --theta 1.5 --iterations 4 --save-matrix";
    folder.run(2, &format!("{fast} -o 6.h5")).exits(0);
    with_reference(
        &folder,
        "for name in [*map(str, range(7)), *(f'solved-{index}' for index in range(6))]:
    file = h5py.File(f'{name}.h5')
    z, J, rest = file['iterates/z'][0], file['matrix/coupling'][0], 1 - file['theory/q'][()]
    M = np.linalg.inv(file['theory/lambda'][()] * np.eye(len(J)) - J)
    M -= np.eye(len(J)) * (file['theory/centre'][()] if 'solved' in name else np.trace(M) / len(J))
    close(z[1:], (np.tanh(1.5 + z[:-1]) / rest - z[:-1]) @ M / (0.3 * rest), 1e-10, name)",
    );
}

#[test]
fn the_verdict_shows_where_state_evolution_fails() {
    let folder = folder();
    let tap = "tap -n 1000 --beta 1.2 --theta 1.5 --iterations 3 --samples 12 --no-local-law --ensemble sk";
    let amp = "amp -n 20000 --nonlinearity 3*tanh(x+0.5) --iterations 3 --samples 6 --no-local-law --ensemble sk";
    for (job, ensemble, verdict) in [
        (tap, "--profile even.txt", "holds"),
        (tap, "--profile B.txt", "fails"),
        (tap, "--spike 0.5 --spike-direction flat --no-signs", "fails"),
        (amp, "--degree 128 --entries rademacher", "holds"),
        (amp, "--degree 4 --entries rademacher", "fails"),
        (amp, "--band 4", "fails"),
    ] {
        folder.run(1, &format!("{job} {ensemble}")).says(&format!("Verdict: state evolution {verdict}"));
    }
}
