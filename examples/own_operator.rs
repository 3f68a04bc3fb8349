//! Message passing with your own matrix and function, beside state evolution.
//!
//! Run it with `cargo run --release --example own_operator`.

use rand::{RngExt, SeedableRng};
use rustfft::{FftPlanner, num_complex::Complex64};
use semiamp::{MessagePassing, Start};

const N: usize = 1 << 16;

fn main() -> Result<(), semiamp::Error> {
    // M = SHS, with H the Hartley matrix (cos + sin)(2πjk/N)/√N, which is symmetric and orthogonal.
    let mut generator = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let signs: Vec<f64> = (0..N).map(|_| if generator.random() { 1.0 } else { -1.0 }).collect();
    let fft = FftPlanner::new().plan_fft_forward(N);
    let hartley = |x: &[f64], y: &mut [f64]| {
        let mut values: Vec<Complex64> = x.iter().zip(&signs).map(|(x, sign)| (x * sign).into()).collect();
        fft.process(&mut values);
        for ((y, value), sign) in y.iter_mut().zip(values).zip(&signs) {
            *y = sign * (value.re - value.im) / (N as f64).sqrt();
        }
    };
    let f = |x: f64, t: usize| 3.0 * (x + 1.0 / t as f64).tanh();

    let run = MessagePassing::new(N, 1.0).start(Start::Gaussian(1.5)).iterations(6).run(hartley, &f)?;

    println!("t  variance  predicted");
    for t in 0..run.iterates().len() {
        println!("{t}  {:8.4}  {:9.4}", run.covariance(t, t), run.predicted_covariance(t, t));
    }
    Ok(())
}
