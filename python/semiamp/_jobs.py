"""A function for each job. Do not edit: `make python-jobs` writes it from the program's settings."""

from collections.abc import Sequence
from typing import Literal

from xarray import DataTree

from ._call import run_job
from ._types import Amount, Data, File, Launcher, NamedData, Numbers


def tap(
    *,
    n: int | None = None,
    seed: int | None = None,
    samples: int | None = None,
    first_sample: int | None = None,
    skip_samples: str | None = None,
    theory_only: bool | None = None,
    beta: float | None = None,
    theta: float | None = None,
    field: Data | None = None,
    field_labels: Literal["none", "header", "rows", "both"] | None = None,
    solver: Literal["memory-free", "anderson", "bolthausen"] | None = None,
    tolerance: float | None = None,
    at_line: bool | None = None,
    correlations: bool | None = None,
    onsager: Literal["theory", "self-consistent", "adaptive"] | None = None,
    start: Data | None = None,
    start_labels: Literal["none", "header", "rows", "both"] | None = None,
    pattern: int | None = None,
    anneal_from: float | None = None,
    anneal_steps: int | None = None,
    ensemble: Literal["sk", "hopfield", "sine", "cosine", "walsh", "hadamard", "haar", "wigner", "covariance"]
    | None = None,
    entries: Literal["gaussian", "rademacher", "uniform", "laplace", "student"] | None = None,
    nu: float | None = None,
    phi: float | None = None,
    spectrum: Data | None = None,
    spectrum_labels: Literal["none", "header", "rows", "both"] | None = None,
    no_signs: bool | None = None,
    matrix: Data | None = None,
    normalize: bool | None = None,
    random_signs: bool | None = None,
    save_matrix: bool | None = None,
    resolvent: Literal["dense", "iterative", "eigen", "auto"] | None = None,
    precision: Literal["double", "single"] | None = None,
    solve_tolerance: float | None = None,
    probes: int | None = None,
    band: int | None = None,
    profile: Data | None = None,
    profile_labels: Literal["none", "header", "rows", "both"] | None = None,
    degree: float | None = None,
    population: Data | None = None,
    population_labels: Literal["none", "header", "rows", "both"] | None = None,
    shares: Numbers | None = None,
    spike: float | None = None,
    spike_direction: Literal["random", "flat"] | None = None,
    mirror: bool | None = None,
    diagonal: Literal["keep", "drop", "field"] | None = None,
    matrix_format: Literal["dense", "edges"] | None = None,
    matrix_labels: Literal["none", "header", "rows", "both"] | None = None,
    index_base: int | None = None,
    iterations: int | None = None,
    save_iterates: Literal["all", "last", "none"] | None = None,
    no_local_law: bool | None = None,
    truth: Literal["exact", "mcmc"] | None = None,
    sweeps: int | None = None,
    temperatures: int | None = None,
    output: File | None = None,
    config: File | None = None,
    force: bool | None = None,
    resume: bool | None = None,
    dry_run: bool | None = None,
    ranks: int | None = None,
    nodes: int | None = None,
    memory_per_node: Amount | None = None,
    cores_per_node: int | None = None,
    threads: int | None = None,
    group_size: int | None = None,
    max_time: Amount | None = None,
    checkpoint_every: Amount | None = None,
    quiet: bool | None = None,
    launcher: Launcher | None = None,
) -> DataTree:
    """Solve an Ising model's TAP equations and compare with state evolution.

    A keyword that is None has its default.

    Parameters
    ----------
    n
        The size N
    seed
        Seed of the random instances [default: 0]
    samples
        Number of independent instances [default: 1]
    first_sample
        The number of the first sample, so that several runs can share those of one seed; `merge` joins them
        [default: 0]
    skip_samples
        Numbers that are passed over, such as 4-7,12; `merge` notes its gaps here
    theory_only
        Compute the prediction alone, drawing no instance
    beta
        The inverse temperature β
    theta
        The strength θ of the field
    field
        The field h, by name or as a file of N numbers [a file, or a vector] [names: uniform, random] [default:
        'uniform']
    field_labels
        Which labels the text file of `field` has [default: told from the file] [names: none, header, rows, both]
    solver
        How to solve the equations of `onsager` theory [names: memory-free, anderson, bolthausen] [default:
        'memory-free']
    tolerance
        Stop once the TAP residual (for memory-free, the step √Δ) is below this, within `iterations`
    at_line
        Also find the β of the de Almeida-Thouless line at this θ; it stands in for a missing `beta`
    correlations
        Also compute the covariance of the spins, both susceptibilities, the energy and the entropy
    onsager
        The Onsager term. The last two have a solver of their own, with `tolerance` 1e-10 and `iterations` 5000 by
        default [names: theory, self-consistent, adaptive] [default: 'theory']
    start
        The first magnetisation for those two, by name or as a file of N numbers between −1 and 1 [a file, or a
        vector] [names: field, pattern] [default: 'field']
    start_labels
        Which labels the text file of `start` has [default: told from the file] [names: none, header, rows, both]
    pattern
        The number of the pattern for `start` pattern, counted from 0 [default: 0]
    anneal_from
        Solve at this smaller β first, and follow the solution up to `beta`
    anneal_steps
        The equal steps in β from there [default: 10]
    ensemble
        The ensemble of J [names: sk, hopfield, sine, cosine, walsh, hadamard, haar]
    entries
        The law of the entries, for sk and hopfield [names: gaussian, rademacher, uniform, laplace, student]
        [default: 'gaussian']
    nu
        The degrees of freedom ν > 2 of `entries` student
    phi
        Patterns per site, for hopfield and the Marchenko-Pastur spectrum [default: 1.0]
    spectrum
        For hadamard and haar: the spectrum, by name or as a file of eigenvalues [a file, or a vector] [names:
        plus-minus-one, semicircle, marchenko-pastur, quartic] [default: 'plus-minus-one']
    spectrum_labels
        Which labels the text file of `spectrum` has [default: told from the file] [names: none, header, rows, both]
    no_signs
        Leave out the random signs of sine, cosine, walsh or hadamard
    matrix
        Your own J: .npy, .npz, .mat, HDF5, Matrix Market, an edge list, or dense text [a file, or a square matrix]
    normalize
        Scale your matrix to Tr J²/N = 1
    random_signs
        Conjugate your matrix by fresh random signs in each sample
    save_matrix
        Store J in /matrix/coupling
    resolvent
        How M is applied, for sk, hopfield and your own matrix; and whether tap `correlations` forms the covariance
        [names: dense, iterative, eigen, auto] [default: 'dense']
    precision
        The precision of the dense resolvent [names: double, single] [default: 'double']
    solve_tolerance
        The relative error of each iterative product with M, as its residual shows it [default: 1e-10]
    probes
        The columns that the local-law check looks at when M is not stored [default: 4]
    band
        For sk: keep only the entries within this periodic distance of the diagonal
    profile
        For sk: a symmetric K×K table of the variances between K classes of sites, times N [a file, or a square
        matrix]
    profile_labels
        Which labels the text file of `profile` has [default: told from the file] [names: none, header, rows, both]
    degree
        For sk: join each pair of sites only with probability D/N
    population
        For hopfield: the variances of the patterns' entries in K classes of sites [a file, or a vector]
    population_labels
        Which labels the text file of `population` has [default: told from the file] [names: none, header, rows,
        both]
    shares
        The share of the sites in each class [default: equal shares]
    spike
        Add C·xxᵀ to J, for a vector x with the entries ±1/√N
    spike_direction
        The signs of that x [names: random, flat] [default: 'random']
    mirror
        Copy each entry of a triangle to the other side; an edge that is listed both ways then counts once
    diagonal
        What becomes of the diagonal [default: keep, but field in dimod's form] [names: keep, drop, field]
    matrix_format
        What lines of two or three numbers are [default: told from the file] [names: dense, edges]
    matrix_labels
        Which labels a text file has [default: told from the file] [names: none, header, rows, both]
    index_base
        The number of an edge list's first site [default: 0 if a line has it, else 1]
    iterations
        The number of steps T [default: 10]
    save_iterates
        Which iterates to store [names: all, last, none] [default: 'all']
    no_local_law
        Skip the local-law checks
    truth
        Also compute the true magnetisation, free energy and overlap distribution P(q) [names: exact, mcmc]
    sweeps
        Measured sweeps of each chain, for `truth` mcmc [default: 2000]
    temperatures
        Rungs of the tempering ladder, for `truth` mcmc [default: chosen from N]
    output
        The HDF5 file in which to keep the result [default: nothing is kept]
    config
        A TOML file whose keys are the long flags; keywords given here win
    force
        Start afresh, replacing earlier results
    resume
        Go on from the finished samples and the checkpoints, if there are any; with more `samples`, extend the
        result
    dry_run
        Print the memory per rank and the work, and run nothing; with `nodes`, also time this machine for some
        seconds
    ranks
        The number of MPI ranks to run on, or for `dry_run` to plan for [default: 1]
    nodes
        Have `dry_run` plan for so many nodes: ranks, threads, memory, disk, wall time and the sbatch line
    memory_per_node
        The memory of each of these nodes, such as 128G [default: this machine's]
    cores_per_node
        The cores of each of these nodes [default: this machine's]
    threads
        Threads per rank [default: the cores that a rank has to itself]
    group_size
        Ranks that share one sample [default: chosen from the work and the memory]
    max_time
        Stop after this time (90, '30m', '2h', '01:30:00'), and raise `Stopped`
    checkpoint_every
        Save a long sample's state this often, against a crash; a stop saves it in any case
    quiet
        Show no progress
    launcher
        The words before the program's name, in which {ranks} and {threads} are filled in [default: mpirun]

    Returns
    -------
    DataTree
        The datasets of the result file. `attrs["report"]` holds the report.

    Raises
    ------
    InputError
        If an argument or an input is wrong.
    SampleError
        If a sample fails numerically. The error's `result` holds what there is.
    """
    return run_job("tap", locals())


def amp(
    *,
    n: int | None = None,
    seed: int | None = None,
    samples: int | None = None,
    first_sample: int | None = None,
    skip_samples: str | None = None,
    theory_only: bool | None = None,
    nonlinearity: str | None = None,
    form: Literal["projected", "plain"] | None = None,
    sigma0: float | None = None,
    start_constant: float | None = None,
    lambda_: float | None = None,
    ensemble: Literal["sk", "hopfield", "sine", "cosine", "walsh", "hadamard", "haar", "wigner", "covariance"]
    | None = None,
    entries: Literal["gaussian", "rademacher", "uniform", "laplace", "student"] | None = None,
    nu: float | None = None,
    phi: float | None = None,
    spectrum: Data | None = None,
    spectrum_labels: Literal["none", "header", "rows", "both"] | None = None,
    no_signs: bool | None = None,
    matrix: Data | None = None,
    normalize: bool | None = None,
    random_signs: bool | None = None,
    save_matrix: bool | None = None,
    resolvent: Literal["dense", "iterative", "eigen", "auto"] | None = None,
    precision: Literal["double", "single"] | None = None,
    solve_tolerance: float | None = None,
    probes: int | None = None,
    band: int | None = None,
    profile: Data | None = None,
    profile_labels: Literal["none", "header", "rows", "both"] | None = None,
    degree: float | None = None,
    population: Data | None = None,
    population_labels: Literal["none", "header", "rows", "both"] | None = None,
    shares: Numbers | None = None,
    spike: float | None = None,
    spike_direction: Literal["random", "flat"] | None = None,
    mirror: bool | None = None,
    diagonal: Literal["keep", "drop", "field"] | None = None,
    matrix_format: Literal["dense", "edges"] | None = None,
    matrix_labels: Literal["none", "header", "rows", "both"] | None = None,
    index_base: int | None = None,
    iterations: int | None = None,
    save_iterates: Literal["all", "last", "none"] | None = None,
    no_local_law: bool | None = None,
    output: File | None = None,
    config: File | None = None,
    force: bool | None = None,
    resume: bool | None = None,
    dry_run: bool | None = None,
    ranks: int | None = None,
    nodes: int | None = None,
    memory_per_node: Amount | None = None,
    cores_per_node: int | None = None,
    threads: int | None = None,
    group_size: int | None = None,
    max_time: Amount | None = None,
    checkpoint_every: Amount | None = None,
    quiet: bool | None = None,
    launcher: Launcher | None = None,
) -> DataTree:
    """Run memory-free message passing with any non-linearity.

    A keyword that is None has its default.

    Parameters
    ----------
    n
        The size N
    seed
        Seed of the random instances [default: 0]
    samples
        Number of independent instances [default: 1]
    first_sample
        The number of the first sample, so that several runs can share those of one seed; `merge` joins them
        [default: 0]
    skip_samples
        Numbers that are passed over, such as 4-7,12; `merge` notes its gaps here
    theory_only
        Compute the prediction alone, drawing no instance
    nonlinearity
        The function f, as a formula in x and the step t, such as "3*tanh(x+0.5)"
    form
        Whether each step projects the linear part out of f [names: projected, plain] [default: 'projected']
    sigma0
        Start from Gaussian entries of this standard deviation [default: 1]
    start_constant
        Start from this constant instead, in the plain form
    lambda_
        Use the centred resolvent at this λ as M, in place of the centred J
    ensemble
        The ensemble of J [names: sk, hopfield, sine, cosine, walsh, hadamard, haar]
    entries
        The law of the entries, for sk and hopfield [names: gaussian, rademacher, uniform, laplace, student]
        [default: 'gaussian']
    nu
        The degrees of freedom ν > 2 of `entries` student
    phi
        Patterns per site, for hopfield and the Marchenko-Pastur spectrum [default: 1.0]
    spectrum
        For hadamard and haar: the spectrum, by name or as a file of eigenvalues [a file, or a vector] [names:
        plus-minus-one, semicircle, marchenko-pastur, quartic] [default: 'plus-minus-one']
    spectrum_labels
        Which labels the text file of `spectrum` has [default: told from the file] [names: none, header, rows, both]
    no_signs
        Leave out the random signs of sine, cosine, walsh or hadamard
    matrix
        Your own J: .npy, .npz, .mat, HDF5, Matrix Market, an edge list, or dense text [a file, or a square matrix]
    normalize
        Scale your matrix to Tr J²/N = 1
    random_signs
        Conjugate your matrix by fresh random signs in each sample
    save_matrix
        Store J in /matrix/coupling
    resolvent
        How M is applied, for sk, hopfield and your own matrix; and whether tap `correlations` forms the covariance
        [names: dense, iterative, eigen, auto] [default: 'dense']
    precision
        The precision of the dense resolvent [names: double, single] [default: 'double']
    solve_tolerance
        The relative error of each iterative product with M, as its residual shows it [default: 1e-10]
    probes
        The columns that the local-law check looks at when M is not stored [default: 4]
    band
        For sk: keep only the entries within this periodic distance of the diagonal
    profile
        For sk: a symmetric K×K table of the variances between K classes of sites, times N [a file, or a square
        matrix]
    profile_labels
        Which labels the text file of `profile` has [default: told from the file] [names: none, header, rows, both]
    degree
        For sk: join each pair of sites only with probability D/N
    population
        For hopfield: the variances of the patterns' entries in K classes of sites [a file, or a vector]
    population_labels
        Which labels the text file of `population` has [default: told from the file] [names: none, header, rows,
        both]
    shares
        The share of the sites in each class [default: equal shares]
    spike
        Add C·xxᵀ to J, for a vector x with the entries ±1/√N
    spike_direction
        The signs of that x [names: random, flat] [default: 'random']
    mirror
        Copy each entry of a triangle to the other side; an edge that is listed both ways then counts once
    diagonal
        What becomes of the diagonal [default: keep, but field in dimod's form] [names: keep, drop, field]
    matrix_format
        What lines of two or three numbers are [default: told from the file] [names: dense, edges]
    matrix_labels
        Which labels a text file has [default: told from the file] [names: none, header, rows, both]
    index_base
        The number of an edge list's first site [default: 0 if a line has it, else 1]
    iterations
        The number of steps T [default: 10]
    save_iterates
        Which iterates to store [names: all, last, none] [default: 'all']
    no_local_law
        Skip the local-law checks
    output
        The HDF5 file in which to keep the result [default: nothing is kept]
    config
        A TOML file whose keys are the long flags; keywords given here win
    force
        Start afresh, replacing earlier results
    resume
        Go on from the finished samples and the checkpoints, if there are any; with more `samples`, extend the
        result
    dry_run
        Print the memory per rank and the work, and run nothing; with `nodes`, also time this machine for some
        seconds
    ranks
        The number of MPI ranks to run on, or for `dry_run` to plan for [default: 1]
    nodes
        Have `dry_run` plan for so many nodes: ranks, threads, memory, disk, wall time and the sbatch line
    memory_per_node
        The memory of each of these nodes, such as 128G [default: this machine's]
    cores_per_node
        The cores of each of these nodes [default: this machine's]
    threads
        Threads per rank [default: the cores that a rank has to itself]
    group_size
        Ranks that share one sample [default: chosen from the work and the memory]
    max_time
        Stop after this time (90, '30m', '2h', '01:30:00'), and raise `Stopped`
    checkpoint_every
        Save a long sample's state this often, against a crash; a stop saves it in any case
    quiet
        Show no progress
    launcher
        The words before the program's name, in which {ranks} and {threads} are filled in [default: mpirun]

    Returns
    -------
    DataTree
        The datasets of the result file. `attrs["report"]` holds the report.

    Raises
    ------
    InputError
        If an argument or an input is wrong.
    SampleError
        If a sample fails numerically. The error's `result` holds what there is.
    """
    return run_job("amp", locals())


def local_law(
    *,
    n: int | None = None,
    seed: int | None = None,
    samples: int | None = None,
    first_sample: int | None = None,
    skip_samples: str | None = None,
    theory_only: bool | None = None,
    lambda_: float | None = None,
    energy: Numbers | None = None,
    eta: Numbers | None = None,
    eta_exponent: Numbers | None = None,
    diagonal_only: bool | None = None,
    ensemble: Literal["sk", "hopfield", "sine", "cosine", "walsh", "hadamard", "haar", "wigner", "covariance"]
    | None = None,
    entries: Literal["gaussian", "rademacher", "uniform", "laplace", "student"] | None = None,
    nu: float | None = None,
    phi: float | None = None,
    spectrum: Data | None = None,
    spectrum_labels: Literal["none", "header", "rows", "both"] | None = None,
    no_signs: bool | None = None,
    matrix: Data | None = None,
    normalize: bool | None = None,
    random_signs: bool | None = None,
    save_matrix: bool | None = None,
    resolvent: Literal["dense", "iterative", "eigen", "auto"] | None = None,
    precision: Literal["double", "single"] | None = None,
    solve_tolerance: float | None = None,
    probes: int | None = None,
    band: int | None = None,
    profile: Data | None = None,
    profile_labels: Literal["none", "header", "rows", "both"] | None = None,
    degree: float | None = None,
    population: Data | None = None,
    population_labels: Literal["none", "header", "rows", "both"] | None = None,
    shares: Numbers | None = None,
    spike: float | None = None,
    spike_direction: Literal["random", "flat"] | None = None,
    mirror: bool | None = None,
    diagonal: Literal["keep", "drop", "field"] | None = None,
    matrix_format: Literal["dense", "edges"] | None = None,
    matrix_labels: Literal["none", "header", "rows", "both"] | None = None,
    index_base: int | None = None,
    output: File | None = None,
    config: File | None = None,
    force: bool | None = None,
    resume: bool | None = None,
    dry_run: bool | None = None,
    ranks: int | None = None,
    nodes: int | None = None,
    memory_per_node: Amount | None = None,
    cores_per_node: int | None = None,
    threads: int | None = None,
    group_size: int | None = None,
    max_time: Amount | None = None,
    checkpoint_every: Amount | None = None,
    quiet: bool | None = None,
    launcher: Launcher | None = None,
) -> DataTree:
    """Measure a resolvent's local law, at a real λ or at complex z, with the eigenvalues.

    A keyword that is None has its default.

    Parameters
    ----------
    n
        The size N
    seed
        Seed of the random instances [default: 0]
    samples
        Number of independent instances [default: 1]
    first_sample
        The number of the first sample, so that several runs can share those of one seed; `merge` joins them
        [default: 0]
    skip_samples
        Numbers that are passed over, such as 4-7,12; `merge` notes its gaps here
    theory_only
        Compute the prediction alone, drawing no instance
    lambda_
        A real point λ of the resolvent, above the spectrum
    energy
        The energies E of z = E + iη, as a,b,c or FROM:TO:COUNT
    eta
        The values of η > 0; each is paired with each energy
    eta_exponent
        In place of `eta`: the exponents γ of η = N^(−γ)
    diagonal_only
        Find only the diagonal of G, from the eigendecomposition, which is far quicker for many points
    ensemble
        The ensemble of J [names: sk, hopfield, sine, cosine, walsh, hadamard, haar]
    entries
        The law of the entries, for sk and hopfield [names: gaussian, rademacher, uniform, laplace, student]
        [default: 'gaussian']
    nu
        The degrees of freedom ν > 2 of `entries` student
    phi
        Patterns per site, for hopfield and the Marchenko-Pastur spectrum [default: 1.0]
    spectrum
        For hadamard and haar: the spectrum, by name or as a file of eigenvalues [a file, or a vector] [names:
        plus-minus-one, semicircle, marchenko-pastur, quartic] [default: 'plus-minus-one']
    spectrum_labels
        Which labels the text file of `spectrum` has [default: told from the file] [names: none, header, rows, both]
    no_signs
        Leave out the random signs of sine, cosine, walsh or hadamard
    matrix
        Your own J: .npy, .npz, .mat, HDF5, Matrix Market, an edge list, or dense text [a file, or a square matrix]
    normalize
        Scale your matrix to Tr J²/N = 1
    random_signs
        Conjugate your matrix by fresh random signs in each sample
    save_matrix
        Store J in /matrix/coupling
    resolvent
        How M is applied, for sk, hopfield and your own matrix; and whether tap `correlations` forms the covariance
        [names: dense, iterative, eigen, auto] [default: 'dense']
    precision
        The precision of the dense resolvent [names: double, single] [default: 'double']
    solve_tolerance
        The relative error of each iterative product with M, as its residual shows it [default: 1e-10]
    probes
        The columns that the local-law check looks at when M is not stored [default: 4]
    band
        For sk: keep only the entries within this periodic distance of the diagonal
    profile
        For sk: a symmetric K×K table of the variances between K classes of sites, times N [a file, or a square
        matrix]
    profile_labels
        Which labels the text file of `profile` has [default: told from the file] [names: none, header, rows, both]
    degree
        For sk: join each pair of sites only with probability D/N
    population
        For hopfield: the variances of the patterns' entries in K classes of sites [a file, or a vector]
    population_labels
        Which labels the text file of `population` has [default: told from the file] [names: none, header, rows,
        both]
    shares
        The share of the sites in each class [default: equal shares]
    spike
        Add C·xxᵀ to J, for a vector x with the entries ±1/√N
    spike_direction
        The signs of that x [names: random, flat] [default: 'random']
    mirror
        Copy each entry of a triangle to the other side; an edge that is listed both ways then counts once
    diagonal
        What becomes of the diagonal [default: keep, but field in dimod's form] [names: keep, drop, field]
    matrix_format
        What lines of two or three numbers are [default: told from the file] [names: dense, edges]
    matrix_labels
        Which labels a text file has [default: told from the file] [names: none, header, rows, both]
    index_base
        The number of an edge list's first site [default: 0 if a line has it, else 1]
    output
        The HDF5 file in which to keep the result [default: nothing is kept]
    config
        A TOML file whose keys are the long flags; keywords given here win
    force
        Start afresh, replacing earlier results
    resume
        Go on from the finished samples and the checkpoints, if there are any; with more `samples`, extend the
        result
    dry_run
        Print the memory per rank and the work, and run nothing; with `nodes`, also time this machine for some
        seconds
    ranks
        The number of MPI ranks to run on, or for `dry_run` to plan for [default: 1]
    nodes
        Have `dry_run` plan for so many nodes: ranks, threads, memory, disk, wall time and the sbatch line
    memory_per_node
        The memory of each of these nodes, such as 128G [default: this machine's]
    cores_per_node
        The cores of each of these nodes [default: this machine's]
    threads
        Threads per rank [default: the cores that a rank has to itself]
    group_size
        Ranks that share one sample [default: chosen from the work and the memory]
    max_time
        Stop after this time (90, '30m', '2h', '01:30:00'), and raise `Stopped`
    checkpoint_every
        Save a long sample's state this often, against a crash; a stop saves it in any case
    quiet
        Show no progress
    launcher
        The words before the program's name, in which {ranks} and {threads} are filled in [default: mpirun]

    Returns
    -------
    DataTree
        The datasets of the result file. `attrs["report"]` holds the report.

    Raises
    ------
    InputError
        If an argument or an input is wrong.
    SampleError
        If a sample fails numerically. The error's `result` holds what there is.
    """
    return run_job("local-law", locals())


def overlap(
    *,
    n: int | None = None,
    seed: int | None = None,
    samples: int | None = None,
    first_sample: int | None = None,
    skip_samples: str | None = None,
    theory_only: bool | None = None,
    method: Literal["exact", "mcmc", "amp", "vamp"] | None = None,
    student_snr: float | None = None,
    subset: Numbers | None = None,
    draws: int | None = None,
    save_instance: bool | None = None,
    save_estimate: bool | None = None,
    instance: NamedData | None = None,
    labels: Literal["signs", "binary"] | None = None,
    model: Literal["spiked", "asymmetric", "linear", "probit", "glm", "committee", "multilayer", "generative"]
    | None = None,
    prior: Data | Sequence[Data] | None = None,
    prior_labels: Literal["none", "header", "rows", "both"] | None = None,
    density: float | None = None,
    rank: int | None = None,
    order: int | None = None,
    snr: float | None = None,
    alpha: Numbers | None = None,
    noise: Numbers | None = None,
    channel: str | Sequence[str] | None = None,
    mixture_variances: Numbers | None = None,
    mixture_means: Numbers | None = None,
    mixture_weights: Numbers | None = None,
    door_width: float | None = None,
    output_noise: float | None = None,
    layer: int | None = None,
    side: float | None = None,
    side_exponent: float | None = None,
    side_shape: Numbers | None = None,
    design: Data | None = None,
    design_labels: Literal["none", "header", "rows", "both"] | None = None,
    singular_values: Data | None = None,
    singular_values_labels: Literal["none", "header", "rows", "both"] | None = None,
    condition: float | None = None,
    resolvent: Literal["auto", "dense", "iterative"] | None = None,
    solve_tolerance: float | None = None,
    ensemble: Literal["sk", "hopfield", "sine", "cosine", "walsh", "hadamard", "haar", "wigner", "covariance"]
    | None = None,
    entries: Literal["gaussian", "rademacher", "uniform", "laplace", "student"] | None = None,
    nu: float | None = None,
    phi: float | None = None,
    spectrum: Data | None = None,
    spectrum_labels: Literal["none", "header", "rows", "both"] | None = None,
    no_signs: bool | None = None,
    matrix: Data | None = None,
    normalize: bool | None = None,
    random_signs: bool | None = None,
    degree: int | None = None,
    mirror: bool | None = None,
    diagonal: Literal["keep", "drop", "field"] | None = None,
    matrix_format: Literal["dense", "edges"] | None = None,
    matrix_labels: Literal["none", "header", "rows", "both"] | None = None,
    index_base: int | None = None,
    replicas: int | None = None,
    sweeps: int | None = None,
    temperatures: int | None = None,
    free_energy: bool | None = None,
    iterations: int | None = None,
    tolerance: float | None = None,
    damping: float | None = None,
    start: Literal["prior", "spectral", "informed"] | None = None,
    learn: Literal["noise", "snr", "prior"] | Sequence[Literal["noise", "snr", "prior"]] | None = None,
    thresholds: Literal["snr", "alpha", "noise", "density", "side"] | None = None,
    between: Numbers | None = None,
    no_theory: bool | None = None,
    output: File | None = None,
    config: File | None = None,
    force: bool | None = None,
    resume: bool | None = None,
    dry_run: bool | None = None,
    ranks: int | None = None,
    nodes: int | None = None,
    memory_per_node: Amount | None = None,
    cores_per_node: int | None = None,
    threads: int | None = None,
    group_size: int | None = None,
    max_time: Amount | None = None,
    checkpoint_every: Amount | None = None,
    quiet: bool | None = None,
    launcher: Launcher | None = None,
) -> DataTree:
    """Measure a Bayesian model's overlap matrix, errors and free energy.

    A keyword that is None has its default.

    Parameters
    ----------
    n
        The size N
    seed
        Seed of the random instances [default: 0]
    samples
        Number of independent instances [default: 1]
    first_sample
        The number of the first sample, so that several runs can share those of one seed; `merge` joins them
        [default: 0]
    skip_samples
        Numbers that are passed over, such as 4-7,12; `merge` notes its gaps here
    theory_only
        Compute the prediction alone, drawing no instance
    method
        How the posterior is computed [names: exact, mcmc, amp, vamp]
    student_snr
        The snr that the posterior assumes, if it is not that of the data
    subset
        The columns, from 0, whose sum has its MMSE measured [default: all]
    draws
        Posterior draws of Q that are stored per instance, for its histogram [default: 8]
    save_instance
        Store each instance's data, and its posterior mean
    save_estimate
        Store the posterior mean alone; under vamp, with each site's variance and inclusion probability
    instance
        Read the instances from a file with the arrays of `save_instance`; the signal may be missing [a file, or a
        dict of arrays]
    labels
        How the labels of `instance` are coded [default: binary if they are all 0 or 1] [names: signs, binary]
    model
        The planted model [names: spiked, asymmetric, linear, probit, glm, committee, multilayer, generative]
        [default: 'spiked']
    prior
        The prior, by name or as a FILE whose lines hold an atom and its weight; repeat it to give each factor its
        own [a file, or a table] [names: rademacher, sparse, one-hot, potts, gaussian, gauss-bernoulli, laplace,
        gaussian-mixture] [default: ['rademacher']]
    prior_labels
        Which labels the text file of `prior` has [default: told from the file] [names: none, header, rows, both]
    density
        The share ρ of non-zero coordinates under sparse and gauss-bernoulli [default: 0.1]
    rank
        The number K of columns of the signal [default: 1, or that of the table or the instance]
    order
        The order of the tensor [default: 2]
    snr
        The signal-to-noise ratio: of the spike if there is one, else of every layer [default: 1.0]
    alpha
        Rows of each layer per row of the input, or of each factor per n; for factors, a single value goes to all
        but the first [default: 1]
    noise
        The variance Δ of each layer's noise [default: 1]
    channel
        The channel of glm, or of each layer of multilayer and generative: a name, or a formula in x such as
        "tanh(x)" [default: probit] [names: linear, probit, sign, committee, logistic, abs, relu, door, poisson]
    mixture_variances
        The variances of the components of gaussian-mixture; 0 gives an atom [default: [0.0, 0.1, 1.0]]
    mixture_means
        Their means [default: 0]
    mixture_weights
        Their weights [default: equal]
    door_width
        κ of the door channel; the default makes the labels fair if v has variance 1 [default: 0.67449]
    output_noise
        The variance of the noise that is added to a `channel` FORMULA
    layer
        The layer whose overlap is studied, from 0 for the input [default: the last hidden one]
    side
        The strength of the side channel: sₙ, or c in sₙ = c·n^(−γ) [default: 0.0]
    side_exponent
        γ in sₙ = c·n^(−γ) [default: 0.0]
    side_shape
        The K×K entries of λ/sₙ, row by row [default: uniform on D_K, anew for every second instance]
    design
        θ, by name or as a FILE with one row for each observation [default: gaussian] [a file, or a table] [names:
        gaussian, haar, hadamard, cosine]
    design_labels
        Which labels the text file of `design` has [default: told from the file] [names: none, header, rows, both]
    singular_values
        The law of its singular values, by name or as a FILE; they are scaled to the size of a Gaussian design's
        [default: marchenko-pastur for gaussian, else flat] [a file, or a vector] [names: flat, geometric,
        marchenko-pastur]
    singular_values_labels
        Which labels the text file of `singular_values` has [default: told from the file] [names: none, header,
        rows, both]
    condition
        The largest singular value over the least, under the geometric law, which it implies [default: 10]
    resolvent
        How VAMP solves with a stored design [names: auto, dense, iterative] [default: 'auto']
    solve_tolerance
        The relative residual of each iterative solve [default: 1e-10]
    ensemble
        The ensemble of the noise J in Y = √snr·XXᵀ/n + J [default: sk, or haar if `spectrum` is given] [names: sk,
        hopfield, sine, cosine, walsh, hadamard, haar]
    entries
        The law of the entries, for sk and hopfield [names: gaussian, rademacher, uniform, laplace, student]
        [default: 'gaussian']
    nu
        The degrees of freedom ν > 2 of `entries` student
    phi
        Patterns per site, for hopfield and the Marchenko-Pastur spectrum [default: 1.0]
    spectrum
        For hadamard and haar: the spectrum, by name or as a file of eigenvalues [default: semicircle] [a file, or a
        vector] [names: plus-minus-one, semicircle, marchenko-pastur, quartic]
    spectrum_labels
        Which labels the text file of `spectrum` has [default: told from the file] [names: none, header, rows, both]
    no_signs
        Leave out the random signs of sine, cosine, walsh or hadamard
    matrix
        Your own J: .npy, .npz, .mat, HDF5, Matrix Market, an edge list, or dense text [a file, or a square matrix]
    normalize
        Scale your matrix to Tr J²/N = 1
    random_signs
        Conjugate your matrix by fresh random signs in each sample
    degree
        The degree of the polynomial in Y with which OAMP denoises [default: 16]
    mirror
        Copy each entry of a triangle to the other side; an edge that is listed both ways then counts once
    diagonal
        What becomes of the diagonal [default: keep, but field in dimod's form] [names: keep, drop, field]
    matrix_format
        What lines of two or three numbers are [default: told from the file] [names: dense, edges]
    matrix_labels
        Which labels a text file has [default: told from the file] [names: none, header, rows, both]
    index_base
        The number of an edge list's first site [default: 0 if a line has it, else 1]
    replicas
        Independent chains; every second one starts at the signal [default: 4]
    sweeps
        Measured sweeps, after half as many of burn-in [default: 2000, and up to 32000 until mixed]
    temperatures
        Rungs of parallel tempering; 1 turns it off [default: chosen from the size, where chains need them to mix]
    free_energy
        Measure the free energy, with and without the side channel, by thermodynamic integration
    iterations
        The most steps [default: 200]
    tolerance
        Stop once an undamped step changes the estimate by less than this, relative to the signal; if given, a
        sample that never gets there fails [default: 1e-6]
    damping
        The share of the old fields that a step keeps [default: 0; under vamp it adapts by itself]
    start
        The first estimate [default: spectral for a matrix or an even channel without a side channel, else prior]
        [names: prior, spectral, informed]
    learn
        Under vamp: the parameters to learn from the data, starting from their flags [names: noise, snr, prior]
    thresholds
        Locate the phase transitions along this parameter [names: snr, alpha, noise, density, side]
    between
        The range to search [default: 0,1e9, or 0,1 for density]
    no_theory
        Leave out the prediction
    output
        The HDF5 file in which to keep the result [default: nothing is kept]
    config
        A TOML file whose keys are the long flags; keywords given here win
    force
        Start afresh, replacing earlier results
    resume
        Go on from the finished samples and the checkpoints, if there are any; with more `samples`, extend the
        result
    dry_run
        Print the memory per rank and the work, and run nothing; with `nodes`, also time this machine for some
        seconds
    ranks
        The number of MPI ranks to run on, or for `dry_run` to plan for [default: 1]
    nodes
        Have `dry_run` plan for so many nodes: ranks, threads, memory, disk, wall time and the sbatch line
    memory_per_node
        The memory of each of these nodes, such as 128G [default: this machine's]
    cores_per_node
        The cores of each of these nodes [default: this machine's]
    threads
        Threads per rank [default: the cores that a rank has to itself]
    group_size
        Ranks that share one sample [default: chosen from the work and the memory]
    max_time
        Stop after this time (90, '30m', '2h', '01:30:00'), and raise `Stopped`
    checkpoint_every
        Save a long sample's state this often, against a crash; a stop saves it in any case
    quiet
        Show no progress
    launcher
        The words before the program's name, in which {ranks} and {threads} are filled in [default: mpirun]

    Returns
    -------
    DataTree
        The datasets of the result file. `attrs["report"]` holds the report.

    Raises
    ------
    InputError
        If an argument or an input is wrong.
    SampleError
        If a sample fails numerically. The error's `result` holds what there is.
    """
    return run_job("overlap", locals())


def fit(
    *,
    design: Data | None = None,
    design_labels: Literal["none", "header", "rows", "both"] | None = None,
    observations: Data | None = None,
    observations_labels: Literal["none", "header", "rows", "both"] | None = None,
    predict: Data | None = None,
    predict_labels: Literal["none", "header", "rows", "both"] | None = None,
    channel: str | None = None,
    prior: Data | None = None,
    prior_labels: Literal["none", "header", "rows", "both"] | None = None,
    iterations: int | None = None,
    tolerance: float | None = None,
    damping: float | None = None,
    mixture_variances: Numbers | None = None,
    mixture_means: Numbers | None = None,
    mixture_weights: Numbers | None = None,
    door_width: float | None = None,
    output_noise: float | None = None,
    output: File | None = None,
    config: File | None = None,
    force: bool | None = None,
    resume: bool | None = None,
    dry_run: bool | None = None,
    ranks: int | None = None,
    nodes: int | None = None,
    memory_per_node: Amount | None = None,
    cores_per_node: int | None = None,
    threads: int | None = None,
    group_size: int | None = None,
    max_time: Amount | None = None,
    checkpoint_every: Amount | None = None,
    quiet: bool | None = None,
    launcher: Launcher | None = None,
) -> DataTree:
    """Fit a regression or a classifier to your own tables, with uncertainties.

    A keyword that is None has its default.

    Parameters
    ----------
    design
        The table of the features, with one row for each observation [a file, or a table]
    design_labels
        Which labels the text file of `design` has [default: told from the file] [names: none, header, rows, both]
    observations
        The responses or the classes, as one column of numbers [a file, or a vector]
    observations_labels
        Which labels the text file of `observations` has [default: told from the file] [names: none, header, rows,
        both]
    predict
        New rows with the same columns as `design`, whose responses are predicted [a file, or a table]
    predict_labels
        Which labels the text file of `predict` has [default: told from the file] [names: none, header, rows, both]
    channel
        The law of a response given its row: linear, probit, logistic, poisson, relu, or a formula in x [default:
        linear, or probit for two labels] [names: linear, probit, sign, committee, logistic, abs, relu, door,
        poisson]
    prior
        The prior of the standardised coefficients, by name or as a FILE whose lines hold an atom and its weight;
        its scale and its weights are learned [a file, or a table] [names: rademacher, sparse, one-hot, potts,
        gaussian, gauss-bernoulli, laplace, gaussian-mixture] [default: 'gauss-bernoulli']
    prior_labels
        Which labels the text file of `prior` has [default: told from the file] [names: none, header, rows, both]
    iterations
        The most steps of VAMP [default: 5000]
    tolerance
        Stop once an undamped step changes the coefficients by less than this share; if given, a fit that never gets
        there fails [default: 1e-6]
    damping
        The share of the old fields that a step keeps [default: it adapts by itself]
    mixture_variances
        The variances of the components of gaussian-mixture; 0 gives an atom [default: [0.0, 0.1, 1.0]]
    mixture_means
        Their means [default: 0]
    mixture_weights
        Their weights [default: equal]
    door_width
        κ of the door channel; the default makes the labels fair if v has variance 1 [default: 0.67449]
    output_noise
        The variance of the noise that is added to a `channel` FORMULA
    output
        The HDF5 file in which to keep the result [default: nothing is kept]
    config
        A TOML file whose keys are the long flags; keywords given here win
    force
        Start afresh, replacing earlier results
    resume
        Go on from the finished samples and the checkpoints, if there are any; with more `samples`, extend the
        result
    dry_run
        Print the memory per rank and the work, and run nothing; with `nodes`, also time this machine for some
        seconds
    ranks
        The number of MPI ranks to run on, or for `dry_run` to plan for [default: 1]
    nodes
        Have `dry_run` plan for so many nodes: ranks, threads, memory, disk, wall time and the sbatch line
    memory_per_node
        The memory of each of these nodes, such as 128G [default: this machine's]
    cores_per_node
        The cores of each of these nodes [default: this machine's]
    threads
        Threads per rank [default: the cores that a rank has to itself]
    group_size
        Ranks that share one sample [default: chosen from the work and the memory]
    max_time
        Stop after this time (90, '30m', '2h', '01:30:00'), and raise `Stopped`
    checkpoint_every
        Save a long sample's state this often, against a crash; a stop saves it in any case
    quiet
        Show no progress
    launcher
        The words before the program's name, in which {ranks} and {threads} are filled in [default: mpirun]

    Returns
    -------
    DataTree
        The datasets of the result file. `attrs["report"]` holds the report.

    Raises
    ------
    InputError
        If an argument or an input is wrong.
    SampleError
        If a sample fails numerically. The error's `result` holds what there is.
    """
    return run_job("fit", locals())
