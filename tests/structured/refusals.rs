//! Bad input, with the message that it gets on one rank and on several.

use crate::common::Folder;

#[test]
fn bad_tables_are_refused_with_their_row() {
    let folder = Folder::new();
    for (name, text) in [
        ("x.csv", "a,b\n1,2\n2,1\n3,5\n4,4\n"),
        ("gap.csv", "a,b\n1,2\n2,1\n3,\n4,4\n"),
        ("nan.csv", "a,b\n1,2\n2,1\n3,NaN\n4,4\n"),
        ("swapped.csv", "b,a\n1,2\n"),
        ("y.txt", "0.5\n1\n-2\n1\n"),
        ("short.txt", "1\n2\n3\n"),
        ("classes.txt", "0\n1\n2\n1\n"),
        ("same.txt", "1\n1\n1\n1\n"),
    ] {
        folder.write(name, text);
    }
    for (index, (flags, message)) in [
        ("x.csv --observations short.txt", "row 4"),
        ("gap.csv --observations y.txt", "line 4"),
        ("nan.csv --observations y.txt", "line 4"),
        ("x.csv --observations classes.txt --channel logistic", "row 3"),
        ("x.csv --observations y.txt --channel poisson", "row 1"),
        ("x.csv --observations y.txt --channel relu", "row 3"),
        ("x.csv --observations y.txt --channel log(x) --output-noise 1", "the formula is"),
        ("x.csv --observations y.txt --channel tanh(x) --output-noise 0.01", "row 3"),
        ("x.csv --observations y.txt --channel abs", "sign"),
        ("x.csv --observations same.txt", "nothing to fit"),
        ("x.csv --observations y.txt --predict swapped.csv", "column 1"),
    ]
    .into_iter()
    .enumerate()
    {
        folder.run(1 + index % 2, &format!("fit --design {flags}")).exits(2).says(message);
    }
}

#[test]
fn bad_settings_are_refused() {
    let folder = Folder::new();
    folder.write("large", "30 1\n-20 40\n");
    for (flags, message) in [
        ("--model glm --channel poisson --design large", "on this design"),
        ("--model linear --design hadamard -n 100", "power of two"),
        ("--model linear --design cosine --condition 0.5 -n 100", "--condition"),
        ("--model linear --rank 2 -n 100", "--rank 1"),
        ("--model committee -n 100", "--method vamp is for"),
        ("--order 3 -n 10", "--order 2"),
        ("--learn noise -n 100", "--learn"),
        ("--model glm --channel tanh(x) -n 100", "--output-noise"),
        ("--model glm --channel sqrt(x) --output-noise 0.1 -n 100", "the formula is"),
        ("--model glm --channel logistc -n 100", "logistic"),
        ("--model glm --channel poisson --snr 1000 -n 100", "Poisson"),
    ] {
        folder.run(1, &format!("overlap --method vamp {flags}")).exits(2).says(message);
    }
    folder.run(2, "overlap --method mcmc --ensemble sine -n 10").exits(2).says("only --method vamp");
}

#[test]
fn a_prior_without_weights_to_learn_gets_a_warning() {
    let (folder, job) = (Folder::new(), "overlap --model linear --method vamp -n 200 --iterations 3 --no-theory");
    for (flags, warns) in [
        ("laplace --learn prior", true),
        ("gaussian --learn noise,prior", true),
        ("laplace --learn noise", false),
        ("gauss-bernoulli --learn prior", false),
    ] {
        let run = folder.run(1, &format!("{job} --prior {flags}")).exits(0);
        assert_eq!((run.stdout + &run.stderr).contains("--learn prior learns nothing"), warns, "{flags}");
    }
}

#[test]
fn an_instance_with_impossible_labels_is_refused_with_the_row() {
    let folder = Folder::new();
    folder.python("import numpy as np\nnp.savez('own.npz', design=np.eye(5, 3), observations=[1, 2, 0, -1.5, 3])");
    for (channel, method) in [("abs", "vamp"), ("poisson", "mcmc"), ("relu", "amp")] {
        let run = format!("overlap --model glm --channel {channel} --method {method} --instance own.npz");
        folder.run(2, &run).exits(2).says("row 4");
    }
}
