use super::parser::{MAX_LENGTH, MAX_NESTING};
use super::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn values(text: &str, t: f64, x: &[f64]) -> Vec<f64> {
    let mut out = vec![0.0; x.len()];
    text.parse::<Formula>().unwrap().evaluate(t, x, &mut out);
    out
}

fn value(text: &str, x: f64) -> f64 {
    values(text, 2.0, &[x])[0]
}

fn refusal(text: &str) -> String {
    text.parse::<Formula>().unwrap_err().to_string()
}

#[test]
fn operators_bind_as_in_mathematics() {
    let cases = [
        ("-x^2", -9.0),
        ("2^3^2", 512.0),
        ("2**-t", 0.25),
        ("(-x)^2", 9.0),
        ("1-2-3", -4.0),
        ("12/t/x", 2.0),
        ("1 + 2*x^2", 19.0),
        ("x*-t", -6.0),
        ("−x − -1", -2.0),
        ("1.5e1 + .5 + 2.E-1*5", 16.5),
    ];
    for (text, expected) in cases {
        assert_eq!(value(text, 3.0), expected, "{text}");
    }
}

#[test]
fn functions_have_their_textbook_values() {
    type Plain = fn(f64) -> f64;
    let cases: &[(&str, Plain)] = &[
        ("soft(x, 1)", |x| x - x.clamp(-1.0, 1.0)),
        ("hard(x, 1)", |x| if x.abs() > 1.0 { x } else { 0.0 }),
        ("clip(x, -1, t)", |x| x.clamp(-1.0, 2.0)),
        ("relu(x) + relu(-x)", f64::abs),
        ("x*sign(x) + step(x) + step(-x)", |x| x.abs() + 1.0),
        ("hermite(3, x)", |x| (x * x * x - 3.0 * x) / 6f64.sqrt()),
        ("hermite(t, x)", |x| (x * x - 1.0) / 2f64.sqrt()),
        ("hermite(step(x - 0.001), 5)", |x| if x > 0.0 { 5.0 } else { 1.0 }),
        ("sigmoid(x)", |x| 1.0 / (1.0 + (-x).exp())),
        ("softplus(x)", |x| x.exp().ln_1p()),
        ("exp(x) + log(1 + x^2)", |x| x.exp() + (x * x).ln_1p()),
        ("e^x", f64::exp),
        ("x^13 + (x + 4)^-3 + abs(x)^0.3", |x| x.powi(13) + (x + 4.0).powi(-3) + x.abs().powf(0.3)),
        ("sin(x) + 2*cos(pi*x) + 3*atan(x)", |x| x.sin() + 2.0 * (std::f64::consts::PI * x).cos() + 3.0 * x.atan()),
        ("asinh(sinh(x)) + acosh(cosh(x + 4)) + erf(x) + erfc(x)", |x| 2.0 * x + 5.0),
        ("atanh(tanh(x/3)) + asin(x/4) + acos(x/4)", |x| x / 3.0 + std::f64::consts::FRAC_PI_2),
    ];
    let x: Vec<_> = (-300..=300).map(|k| f64::from(k) / 100.0).collect();
    crate::simd::on_each_instruction_set(|| {
        for (text, plain) in cases {
            for (got, &x) in values(text, 2.0, &x).into_iter().zip(&x) {
                assert!((got - plain(x)).abs() <= 16.0 * f64::EPSILON * (1.0 + plain(x).abs()), "{text} at {x}");
            }
        }
    });
}

#[test]
fn no_function_hides_a_nan() {
    for (name, kernel) in functions::FUNCTIONS {
        for place in 0..kernel.arity() {
            let arguments: Vec<_> = (0..kernel.arity()).map(|k| if k == place { "x" } else { "1" }).collect();
            assert!(value(&format!("{name}({})", arguments.join(",")), f64::NAN).is_nan(), "{name}");
        }
    }
    assert!(value("log(x)", -1.0).is_nan() && value("hermite(0.5, x)", 1.0).is_nan());
    assert_eq!((value("exp(x)", 1e4), value("log(x)", 0.0)), (f64::INFINITY, f64::NEG_INFINITY));
}

#[test]
fn errors_point_at_their_place() {
    assert_eq!(refusal("tanh(x"), "expected `)`, at character 7 of the formula\n    tanh(x\n          ^");
    let cases = [
        ("2x", "a product needs its `*`), at character 2"),
        ("x + y", "unknown name `y`, at character 5"),
        ("1 + soft(x)", "`soft` takes 2 arguments, not 1, at character 5"),
        ("x)", "closes nothing, at character 2"),
        ("x *", "expected a number, a name or `(`, at character 4"),
        ("tanh x", "expected `(` after `tanh`"),
        ("1.2.3", "`1.2.3` is not a finite number"),
        ("1e999", "`1e999` is not a finite number"),
        (" ", "empty"),
    ];
    for (text, part) in cases {
        assert!(refusal(text).contains(part), "{text}: {}", refusal(text));
    }
}

#[test]
fn limits_are_exact() {
    for (open, close) in [("(", ")"), ("abs(", ")"), ("-", ""), ("1^", "")] {
        let nested = |depth: usize| format!("{}x{}", open.repeat(depth), close.repeat(depth));
        assert_eq!(value(&nested(MAX_NESTING), 1.0), 1.0);
        assert!(refusal(&nested(MAX_NESTING + 1)).contains("nesting"));
    }
    let longest = format!("{}x ", "x+".repeat(MAX_LENGTH / 2 - 1));
    assert_eq!(value(&longest, 2.0), MAX_LENGTH as f64);
    assert!(refusal(&format!("{longest} ")).contains("limit is 4096"));
}

/// A formula with as few brackets as its meaning allows, and its value at `X`.
#[derive(Clone, Debug)]
struct Written {
    text: String,
    binding: u8,
    value: f64,
}

const X: f64 = 0.75;

impl Written {
    fn at_least(&self, binding: u8) -> String {
        if self.binding >= binding { self.text.clone() } else { format!("({})", self.text) }
    }
}

fn written() -> impl Strategy<Value = Written> {
    let atom = |text: String, value| Written { text, binding: 4, value };
    let leaf = prop_oneof![
        Just(atom("x".into(), X)),
        Just(atom("t".into(), 2.0)),
        (0.0..9.0).prop_map(move |value: f64| atom(format!("{value:e}"), value)),
    ];
    leaf.prop_recursive(7, 60, 2, |inner| {
        (inner.clone(), inner, 0..7).prop_map(|(a, b, choice)| {
            let (text, binding, value) = match choice {
                0 => (format!("{} + {}", a.at_least(0), b.at_least(1)), 0, a.value + b.value),
                1 => (format!("{}-{}", a.at_least(0), b.at_least(1)), 0, a.value - b.value),
                2 => (format!("{}*{}", a.at_least(1), b.at_least(2)), 1, a.value * b.value),
                3 => (format!("{} / {}", a.at_least(1), b.at_least(2)), 1, a.value / b.value),
                4 => (format!("-{}", a.at_least(2)), 2, -a.value),
                5 => (format!("{}^2", a.at_least(4)), 3, a.value * a.value),
                _ => (format!("abs({})", a.text), 4, a.value.abs()),
            };
            Written { text, binding, value }
        })
    })
}

fn same(a: f64, b: f64) -> bool {
    a == b || (a.is_nan() && b.is_nan())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_written_tree_has_its_value(tree in written()) {
        prop_assert!(same(value(&tree.text, X), tree.value));
    }

    #[test]
    fn a_value_does_not_depend_on_its_block(
        tree in written(),
        outer in prop::sample::select(vec!["exp(#)", "log(#)", "2^floor(#)", "hermite(round(#), x)", "clip(1, #, x)"]),
        x in prop::collection::vec(-9.0..9.0, 0..3 * BLOCK),
    ) {
        let formula: Formula = outer.replace('#', &tree.text).parse().unwrap();
        let (mut together, mut alone) = (x.clone(), [0.0]);
        formula.evaluate(2.0, &x, &mut together);
        for (got, x) in together.into_iter().zip(x) {
            formula.evaluate(2.0, &[x], &mut alone);
            prop_assert!(same(got, alone[0]));
        }
    }

    #[test]
    fn any_text_is_evaluated_or_refused_with_a_place(text in r"(x|t|2|1e|\.|soft|abs|[-+*/^(), é−]|\PC){1,12}") {
        match text.parse::<Formula>() {
            Ok(formula) => formula.evaluate(1.0, &[1.0, 2.0], &mut [0.0; 2]),
            Err(error) => prop_assert!(text.trim().is_empty() || error.to_string().contains("at character")),
        }
    }
}
