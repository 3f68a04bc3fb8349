//! Users' instances as they come: other scales, codings and shapes, and data that the model could not have made.

use crate::common::{Finished, Folder, Results, distance, run};

const AMP: &str = "overlap --no-theory --threads 1 --method amp";
const EXACT: &str = "overlap --no-theory --threads 1 --method exact";

/// A folder with the files of `data/`, and those that `script` saves.
pub fn with_files(script: &str) -> Folder {
    let folder = Folder::new();
    folder.shell(&format!("cp '{}'/tests/overlap/data/* .", env!("CARGO_MANIFEST_DIR")));
    folder.python(&format!(
        "import h5py, numpy as np\n\
         rng = np.random.default_rng(1)\n\
         def gaussian(rows, columns): return rng.normal(size=(rows, columns)) / columns**0.5\n\
         def load(name): return {{key: array[()] for key, array in h5py.File(name)['instance'].items()}}\n\
         def save(name, **arrays):\n  \
           with h5py.File(name, 'w') as file: file.create_group('instance').update(arrays)\n\
         {script}"
    ));
    folder
}

/// A run that succeeds without a warning, and its result.
#[track_caller]
pub fn quiet(folder: &Folder, flags: &str) -> (Finished, Results) {
    let name = (0..).map(|index| format!("quiet-{index}.h5")).find(|name| !folder.path(name).exists()).unwrap();
    let run = folder.run(1, &format!("{flags} -o {name}")).exits(0);
    assert!(!run.stderr.contains("warning"), "{flags}: {}", run.stderr);
    (run, folder.open(&name))
}

#[test]
fn amp_and_its_prediction_use_the_scale_of_the_design() {
    let folder = with_files(
        "data = load('linear_unit_columns.h5')\n\
         design, y = data['design'].astype(float), data['observations']\n\
         covariance = np.linalg.inv(np.eye(100) + design.T @ design / 0.1)\n\
         save('solved.h5', mean=covariance @ design.T @ y / 0.1, variance=np.trace(covariance) / 100)",
    );
    for name in ["ok", "unit_columns"] {
        let (_, result) = quiet(&folder, &format!("{AMP} --model probit --noise 0 --instance probit_{name}.h5"));
        assert!(result.scalar("average/mmse").abs() < 1e-9, "{name}");
    }
    let flags = "overlap --model linear --prior gaussian --noise 0.1 --method amp --instance linear_unit_columns.h5";
    let ((run, result), solved) = (quiet(&folder, &format!("{flags} --tolerance 1e-10")), folder.open("solved.h5"));
    run.says("n = 100, K = 1, α = 2").says("mean square 0.497/columns").says("need not hold");
    assert!(distance(&result.values("estimate/mean"), &solved.values("instance/mean")) < 1e-8);
    // The trace of a resolvent fluctuates by about 1/n of itself.
    for path in ["posterior/variance", "theory/mmse"] {
        assert!((result.scalar(path) / solved.scalar("instance/variance") - 1.0).abs() < 3.0 / 100.0, "{path}");
    }
}

#[test]
fn hidden_layers_have_their_scale_too() {
    let folder = with_files(
        "first, second, x = gaussian(120, 80), gaussian(160, 120), rng.normal(size=80)\n\
         y = 0.2 * second @ (3 * first @ x + rng.normal(size=120)) + rng.normal(size=160)\n\
         save('own.h5', design=3 * first, design_layer2=0.2 * second, observations=y)\n\
         prior = 9 * first @ first.T + np.eye(120)\n\
         covariance = np.linalg.inv(np.linalg.inv(prior) + 0.04 * second.T @ second)\n\
         save('solved.h5', mean=covariance @ (0.2 * second.T @ y), variance=np.trace(covariance) / 120)",
    );
    let flags =
        format!("{AMP} --model multilayer --channel linear --prior gaussian --tolerance 1e-10 --instance own.h5");
    let ((_, result), solved) = (quiet(&folder, &flags), folder.open("solved.h5"));
    assert!(distance(&result.values("estimate/mean"), &solved.values("instance/mean")) < 1e-7);
    assert!((result.scalar("posterior/variance") / solved.scalar("instance/variance") - 1.0).abs() < 5.0 / 80.0);
}

#[test]
fn labels_may_be_binary_under_every_method() {
    let folder = with_files(
        "design = gaussian(16, 8)\n\
         y = np.sign(design @ rng.choice([-1, 1], 8))\n\
         for name, labels in dict(signs=y, binary=(y > 0).astype(int), boolean=y > 0, factor=1 + (y > 0)).items():\n  \
           save(name + '.h5', design=design, observations=labels)",
    );
    let (run, result) = quiet(&folder, &format!("{AMP} --model probit --noise 0 --instance probit_01.h5"));
    run.says("0 and 1 are read as −1 and +1");
    assert!(result.scalar("average/mmse").abs() < 1e-9);
    for flags in ["exact --noise 0", "mcmc --sweeps 20", "amp --iterations 3"] {
        let [signs, binary, boolean] = ["signs", "binary", "boolean"].map(|name| {
            let flags = format!("overlap --no-theory --model probit --method {flags} --instance {name}.h5");
            folder.result(1, &flags).values("estimate/mean")
        });
        assert!(distance(&signs, &binary) == 0.0 && distance(&signs, &boolean) == 0.0, "{flags}");
    }
    folder.run(1, &format!("{EXACT} --model probit --instance factor.h5")).exits(2).says("or else all 0 or 1");
    folder.run(1, &format!("{EXACT} --model probit --instance signs.h5 --labels binary")).exits(2).says("0 or 1");
    // Two voters can tie.
    let pair = format!("{AMP} --model committee --rank 2 --iterations 1 --instance binary.h5");
    folder.run(1, &pair).exits(0).says("−1 (--labels binary) or for a tie (--labels signs)");
    quiet(&folder, &format!("{pair} --labels binary")).0.says("read as −1 and +1");
}

#[test]
fn a_symmetric_tensor_may_be_stored_whole() {
    let folder = with_files(
        "y = load('spiked_square.h5')['observations']\n\
         save('upper.h5', observations=np.triu(y)); save('lower.h5', observations=np.tril(y))\n\
         save('stack.h5', observations=[y, -y]); save('column.h5', observations=y[np.triu_indices(10)][:, None])\n\
         save('ten.h5', observations=rng.normal(size=(10, 10))); save('nine.h5', observations=rng.normal(size=(9, 9)))\n\
         import scipy.io, scipy.sparse; scipy.io.savemat('sparse.mat', {'observations': scipy.sparse.csc_matrix(y)})\n\
         cube = rng.normal(size=(4, 4, 4))\n\
         whole = np.array([cube[tuple(sorted(at))] for at in np.ndindex(4, 4, 4)]).reshape(4, 4, 4)\n\
         save('cube.h5', observations=whole); save('crooked.h5', observations=cube)\n\
         save('tuples.h5', observations=[cube[at] for at in np.ndindex(4, 4, 4) if list(at) == sorted(at)])",
    );
    let ln_z = |flags: &str| quiet(&folder, &format!("{EXACT} --snr 4 {flags}")).1.scalar("posterior/log_partition");
    let listed = ln_z("--instance spiked_triangle.h5");
    assert!((listed - 6.449).abs() < 5e-4);
    for name in ["spiked_square", "upper", "lower", "stack", "column"] {
        assert_eq!(ln_z(&format!("--instance {name}.h5")), listed, "{name}");
    }
    assert_eq!(ln_z("--instance sparse.mat"), listed);
    assert_eq!(ln_z("--order 3 --instance cube.h5"), ln_z("--order 3 --instance tuples.h5"));
    let run = |flags: &str| folder.run(1, &format!("{EXACT} --instance {flags}"));
    run("ten.h5").exits(2).says("10 samples of n = 4").says("-n 4").says("--model asymmetric");
    run("ten.h5 -n 4").exits(0).says("10 samples of n = 4");
    run("ten.h5 --samples 10").exits(0).says("10 samples of n = 4");
    run("spiked_square.h5 --samples 2").exits(2).says("holds 1 sample(s)");
    run("spiked_triangle.h5").exits(0).says("with its diagonal");
    run("nine.h5").exits(2).says("not symmetric").says("--model asymmetric");
    run("crooked.h5 --order 3").exits(2).says("not symmetric");
}

#[test]
fn columns_and_axes_are_read_as_their_author_meant_them() {
    let folder = with_files(
        "data = load('two_columns.h5')\n\
         save('axes.h5', **{name: array[None] for name, array in data.items()})\n\
         save('turned.h5', design=data['design'], observations=data['observations'].T)\n\
         save('square.h5', design=gaussian(3, 2), observations=rng.normal(size=(3, 3)))\n\
         with h5py.File('top.h5', 'w') as file: file.update(data)",
    );
    let linear = format!("{EXACT} --model linear --instance");
    let (run, result) = quiet(&folder, &format!("{linear} two_columns.h5"));
    run.says("one sample of n = 8, K = 2, α = 2");
    for name in ["axes", "top"] {
        let other = folder.result(1, &format!("{linear} {name}.h5"));
        assert_eq!(distance(&result.values("estimate/mean"), &other.values("estimate/mean")), 0.0);
    }
    folder.run(1, &format!("{linear} turned.h5")).exits(0).says("save it transposed");
    folder.run(1, &format!("{linear} square.h5")).exits(2).says("--rank 3").says("--rank 1");
    folder.run(1, &format!("{linear} square.h5 --rank 3")).exits(0).says("K = 3");

    let flags = format!("{AMP} --model linear --snr 25 --noise 0.01 --damping 0.5 --instance design_matlab73.mat");
    let (run, result) = quiet(&folder, &flags);
    run.says("MATLAB");
    assert!(result.scalar("average/mmse").abs() < 1e-9);
}

#[test]
fn data_that_the_model_could_not_have_made_are_named() {
    let folder = with_files(
        "design, x = gaussian(200, 8), rng.choice([-1.0, 1.0], 8)\n\
         z, noise = design @ x, rng.normal(size=200)\n\
         save('loud.h5', design=design, observations=10 * z + noise)\n\
         save('labels.h5', design=design, observations=np.sign(z))\n\
         save('flipped.h5', design=design, observations=z < 0, signal=x)\n\
         save('bits.h5', design=design, observations=design @ (x > 0) + noise, signal=1.0 * (x > 0))\n\
         save('normalised.h5', observations=load('spiked_square.h5')['observations'] / 10**0.5)\n\
         save('forgotten.h5', design=design[:10], observations=z[:10])",
    );
    for (flags, warning) in [
        ("loud.h5 --model linear", "mean square of the observations"),
        ("labels.h5 --model linear", "use --model probit"),
        ("flipped.h5 --model probit --noise 0.1", "from what the signal gives"),
        ("bits.h5 --model linear", "the prior cannot draw"),
        ("normalised.h5 --snr 4", "their noise has variance 1"),
        ("forgotten.h5", "which --model spiked does not use"),
    ] {
        let run = folder.run(1, &format!("{EXACT} --instance {flags}")).exits(0);
        assert!(run.stderr.contains(warning), "{flags}: {}", run.stderr);
    }
    quiet(&folder, &format!("{EXACT} --instance loud.h5 --model linear --snr 100"));
}

#[test]
fn a_flawed_design_is_named_and_not_blamed_on_the_steps() {
    let folder = with_files(
        "design, x = gaussian(200, 100), rng.normal(size=100)\n\
         flawed = dict(shifted=design + 0.1, mixed=design @ gaussian(100, 100) @ gaussian(100, 100))\n\
         flawed['orthogonal'] = np.linalg.qr(design)[0]\n\
         for name, design in flawed.items():\n  \
           save(name + '.h5', design=design, observations=design @ x + 0.1**0.5 * rng.normal(size=200))",
    );
    for (name, code, cause) in [
        ("shifted", 3, "a mean that is not zero"),
        ("mixed", 3, "ill-conditioned"),
        ("orthogonal", 0, "not conditioned like"),
    ] {
        let flags = format!("{AMP} --model linear --prior gaussian --noise 0.1 --instance {name}.h5 -o {name}-out.h5");
        let run = folder.run(2, &flags).exits(code).says(cause).says("--method vamp or mcmc");
        assert!(
            ![run.stdout, run.stderr].iter().any(|said| said.contains("--damping") || said.contains("--iterations"))
        );
        assert!(folder.open(&format!("{name}-out.h5")).scalar("average/variance") > 0.0);
    }
}

#[test]
fn absurd_sizes_and_link_cycles_are_refused() {
    let folder = with_files(
        "def declare(name, **shapes):\n  \
           with h5py.File(name, 'w') as file:\n    \
             for key, shape in shapes.items(): file.create_dataset('instance/' + key, shape, 'f8', chunks=(1,) * len(shape))\n\
         declare('tall.h5', design=(2**34, 64), observations=(2**34,))\n\
         declare('wide.h5', design=(2**31, 2**31), observations=(2**31,))\n\
         declare('square.h5', observations=(2**20, 2**20))\n\
         declare('doubtful.h5', observations=(2**15 * (2**16 + 1),) * 2)\n\
         save('cycle.h5', design=h5py.SoftLink('/instance/design'), observations=np.ones(3))\n\
         save('outside.h5', design=h5py.ExternalLink('outside.h5', '/instance/design'), observations=np.ones(3))\n\
         with h5py.File('group.h5', 'w') as file: file['instance'] = h5py.SoftLink('/instance')",
    );
    for flags in
        ["tall.h5 --model probit", "tall.h5 --model linear", "wide.h5 --model probit", "square.h5", "doubtful.h5"]
    {
        for method in ["--method amp", "--method mcmc", "--theory-only"] {
            let mut command = folder.command(1, &format!("overlap {method} --instance {flags}"));
            let refusal = run(command.env("SEMIAMP_MEMORY_LIMIT", "1000000000")).says("memory");
            assert!(matches!(refusal.code, Some(1 | 2)), "{flags} {method}: {refusal:?}");
        }
    }
    for name in ["cycle.h5", "outside.h5", "group.h5"] {
        folder.run(1, &format!("{AMP} --model probit --instance {name}")).exits(2).says(name);
    }
}

#[test]
fn saved_instances_with_a_random_lambda_keep_their_prediction_under_any_seed_and_first_sample() {
    let folder = Folder::new();
    let job = "overlap --method exact --snr 2 --samples 4";
    folder.run(1, &format!("{job} -n 6 --side 0.5 --seed 3 --first-sample 16 --save-instance -o data.h5")).exits(0);
    let read = folder.result(1, &format!("{job} --side 0.5 --instance data.h5"));
    assert_eq!(read.values("theory/overlap"), folder.open("data.h5").values("theory/overlap"));
    assert!(!read.text("warnings").contains("λ differs"));
    assert!(folder.result(1, &format!("{job} --instance data.h5")).text("warnings").contains("λ differs"));
}
