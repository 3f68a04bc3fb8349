//! Every public item of the first release, with its signature and its traits. Much of this only has to compile.

use crate::common::{Folder, distance};
use semiamp::{Error, ErrorKind, Form, Iterates, MessagePassing, Nonlinearity, ResultFile, Start};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fmt::Debug;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Compiles only if the type has these traits, beside those that every public type has.
macro_rules! implements {
    ($type:ty: $($traits:tt)*) => {{
        fn check<T: Debug + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + 'static + $($traits)*>() {}
        check::<$type>();
    }};
}

#[test]
fn the_types_keep_their_traits() {
    implements!(Error: Clone + Eq + Serialize + DeserializeOwned + std::error::Error);
    implements!(ErrorKind: Copy + Eq + Serialize + DeserializeOwned);
    implements!(Form: Copy + Default + Eq + Serialize + clap::ValueEnum);
    implements!(Start: Copy + PartialEq);
    implements!(MessagePassing: Copy);
    implements!(Iterates: Clone);
    implements!(ResultFile: Sized);
    assert_eq!(Form::default(), Form::Projected);
    assert_eq!(serde_json::to_string(&[Form::Projected, Form::Plain]).unwrap(), r#"["projected","plain"]"#);
    assert_eq!(serde_json::to_string(&[ErrorKind::System, ErrorKind::Input]).unwrap(), r#"["System","Input"]"#);
}

#[test]
fn the_functions_keep_their_signatures() {
    type Fallible<T> = Result<T, Error>;
    type Operator = fn(&[f64], &mut [f64]);
    let _: fn() -> ExitCode = semiamp::main;
    let _: fn(&str, PathBuf) -> Fallible<ResultFile> = semiamp::run;
    let _: fn(&Error) -> ErrorKind = Error::kind;
    let _: [fn(f64) -> Start; 2] = [Start::Gaussian, Start::Constant];

    let _: fn(usize, f64) -> MessagePassing = MessagePassing::new;
    let _: fn(MessagePassing, usize) -> MessagePassing = MessagePassing::iterations;
    let _: fn(MessagePassing, Form) -> MessagePassing = MessagePassing::form;
    let _: fn(MessagePassing, Start) -> MessagePassing = MessagePassing::start;
    let _: fn(MessagePassing, u64) -> MessagePassing = MessagePassing::seed;
    let _: fn(&MessagePassing, Operator, &dyn Nonlinearity) -> Fallible<Iterates> = MessagePassing::run;

    let _: fn(&Iterates) -> &[Vec<f64>] = Iterates::iterates;
    let _: fn(&Iterates, usize, usize) -> f64 = Iterates::covariance;
    let _: fn(&Iterates, usize, usize) -> f64 = Iterates::predicted_covariance;
    let _: fn(&Iterates) -> Option<&str> = Iterates::failure;

    let _: fn(&'static Path) -> Fallible<ResultFile> = ResultFile::open;
    let _: fn(&ResultFile, &str) -> Option<String> = ResultFile::attribute;
    let _: fn(&ResultFile) -> Fallible<Vec<String>> = ResultFile::datasets;
    let _: fn(&ResultFile, &str) -> Fallible<Vec<usize>> = ResultFile::shape;
    let _: fn(&ResultFile, &str) -> Fallible<Vec<f64>> = ResultFile::values;
    let _: fn(&ResultFile, &str) -> Fallible<Vec<String>> = ResultFile::texts;
}

struct Cosine;

impl Nonlinearity for Cosine {
    fn apply(&self, _t: usize, x: &[f64], out: &mut [f64]) {
        for (out, x) in out.iter_mut().zip(x) {
            *out = x.cos();
        }
    }
}

#[test]
fn message_passing_takes_an_operator_with_state_and_any_non_linearity() {
    let mut products = 0;
    let mut swap = |x: &[f64], y: &mut [f64]| {
        products += 1;
        y.copy_from_slice(&[x[1], x[0]]);
    };
    let plain = MessagePassing::new(2, 1.0).iterations(2).form(Form::Plain).start(Start::Constant(1.0)).seed(3);
    let run = plain.run(&mut swap, &Cosine).unwrap();
    let first = 1f64.cos();
    assert!(distance(&run.iterates().concat(), &[1.0, 1.0, first, first, first.cos(), first.cos()]) < 1e-15);
    assert!(distance(&[run.covariance(0, 1), run.predicted_covariance(1, 1)], &[first, first * first]) < 1e-12);
    assert_eq!(run.failure(), None);
    assert_eq!(plain.run(&mut swap, &|x: f64, _t: usize| x.cos()).unwrap().iterates(), run.iterates());
    let refusal = plain.form(Form::Projected).run(&mut swap, &Cosine).unwrap_err();
    assert_eq!((refusal.kind(), products), (ErrorKind::Input, 4));
}

#[test]
fn a_job_runs_from_its_toml_and_its_file_opens() {
    let folder = Folder::new();
    let config = "command = 'tap'\nensemble = 'sk'\nn = 8\nbeta = 0.3\ntheta = 1\niterations = 2\ntolerance = 1e-12";
    let values = semiamp::run(config, folder.path("run.h5")).unwrap().values("iterates/z").unwrap();
    let file = ResultFile::open(folder.path("run.h5")).unwrap();
    assert_eq!(distance(&values, &folder.open("run.h5").values("iterates/z")), 0.0);
    assert_eq!((file.attribute("status").as_deref(), file.attribute("absent")), (Some("failed"), None));
    assert!(file.datasets().unwrap().contains(&"theory/q".to_string()));
    assert_eq!(file.shape("iterates/z").unwrap(), [1, 3, 8]);
    assert!(file.texts("samples/failure").unwrap()[0].contains("tolerance"));
    assert!(file.values("theory/absent").is_err());
    let refusal = semiamp::run("command = 'tap'\nbetta = 1", folder.path("other.h5")).unwrap_err();
    assert!(refusal.kind() == ErrorKind::Input && refusal.to_string().contains("betta"));
}
