//! The kernels on one core, with dgemm and a plain read of memory beside them as limits.
//!
//! The kernels are private to the library, so their sources are compiled in here.
#![allow(dead_code, unused_imports, unused_macros, reason = "only part of each included module is timed")]

extern crate openblas_src;

#[path = "../src/buffer.rs"]
mod buffer;
#[path = "../src/checkpoint/mod.rs"]
mod checkpoint;
#[path = "../src/checksum.rs"]
mod checksum;
#[path = "../src/elementary.rs"]
mod elementary;
#[path = "../src/error.rs"]
mod error;
#[path = "../src/operator/mod.rs"]
mod operator;
#[path = "../src/numeric"]
mod numeric {
    pub mod jacobi;
    pub mod normal;
    pub mod quadrature;
    pub mod statistics;
}
#[path = "../src/parallel/mod.rs"]
mod parallel;
#[path = "../src/progress.rs"]
mod progress;
#[path = "../src/random.rs"]
mod random;
#[path = "../src/simd.rs"]
mod simd;

use checkpoint::Checkpoint;
use criterion::{BatchSize, Criterion, Throughput};
use ndarray::Array2;
use operator::bits::{LaneOrder, SignMatrix};
use operator::dense::{Blocks, Inversion, Precision, SquareSearch, SymmetricMatrix};
use operator::diagonal::Diagonal;
use operator::fast::chirp::{Chirp, Wave};
use operator::fast::haar::LazyHaar;
use operator::fast::walsh_kernel;
use operator::vector::dot;
use operator::{Accuracy, Sites, SymmetricOperator};
use parallel::Comm;
use random::{Key, Stream};
use std::time::Duration;

fn stream() -> Stream {
    Key { seed: 0, sample: 0 }.stream("benchmark")
}

fn wigner(n: usize) -> SymmetricMatrix<f64> {
    let mut matrix = SymmetricMatrix::from_rows(Blocks::new(n, 1, 0), |i, row| stream().lane(i).normals(0, row));
    matrix.scale((n as f64).sqrt().recip());
    matrix
}

/// Throughput counts flops.
fn cubic(criterion: &mut Criterion, comm: &Comm) {
    let (n, mut group) = (2000, criterion.benchmark_group("flops"));
    group.throughput(Throughput::Elements((n * n * n) as u64));
    let (half, other) = (Array2::<f64>::ones((n, n / 2)), Array2::ones((n / 2, n)));
    group.bench_function("dgemm", |bench| bench.iter(|| half.dot(&other)));
    group.bench_function("resolvent", |bench| {
        let invert = |matrix| Inversion::new(matrix, 3.0).finish(comm, Checkpoint::NONE);
        bench.iter_batched(|| wigner(n), invert, BatchSize::PerIteration);
    });
    let matrix = wigner(n);
    let search = SquareSearch::new(&matrix, Sites::new(n, comm), 1.0, [0.0, 1.0]);
    for precision in Precision::ALL {
        let square = || search.try_in(precision, Checkpoint::NONE);
        group.bench_function(format!("square in {precision:?}"), |bench| bench.iter(square));
    }
}

/// Throughput counts entries of the whole matrix.
fn products(criterion: &mut Criterion, comm: &Comm) {
    let (n, mut group) = (8192, criterion.benchmark_group("entries"));
    group.throughput(Throughput::Elements((n * n) as u64));
    let (x, mut y) = (vec![1.0; n], vec![0.0; n]);
    let triangle = Sites::new(n * n / 2, comm).normals(stream());
    let (first, second) = triangle.split_at(n * n / 4);
    group.bench_function("reading a triangle", |bench| bench.iter(|| dot(first, second)));
    let matrix = wigner(n);
    group.bench_function("symmetric product", |bench| bench.iter(|| matrix.add_product(&x, &mut y)));
    let signs = SignMatrix::draw(stream(), LaneOrder::Symmetric, 0..n, 0..n);
    for (name, accuracy) in [("bit product", Accuracy::Exact), ("rough bit product", Accuracy::Rough)] {
        group.bench_function(name, |bench| bench.iter(|| signs.add_product(accuracy, 1.0, &x, &mut y)));
    }
}

/// Throughput counts sites.
fn vectors(criterion: &mut Criterion, comm: &Comm) {
    let mut group = criterion.benchmark_group("sites");
    for bits in [24, 20] {
        let mut x = Sites::new(1 << bits, comm).zeros();
        group.throughput(Throughput::Elements(1 << bits));
        group.bench_function(format!("hadamard 2^{bits}"), |bench| bench.iter(|| walsh_kernel::transform(&mut x, 1)));
    }
    let sites = Sites::new(1 << 20, comm);
    let (mut x, signs) = (sites.zeros(), Diagonal::signs(stream(), sites.own()));
    group.bench_function("normals", |bench| bench.iter(|| stream().normals(0, &mut x)));
    let sine = Chirp::new(sites, Wave::Sine, &signs);
    group.bench_function("sine", |bench| bench.iter(|| sine.apply_in_place(&mut x)));
    group.bench_function("first haar product", |bench| {
        bench.iter(|| LazyHaar::new(sites, stream()).conjugate(&signs, &mut x))
    });
    group.bench_function("tanh", |bench| bench.iter(|| elementary::tanh_each(&mut x)));
}

fn main() {
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build_global();
    one_thread.expect("nothing has used the pool yet");
    let (comm, second) = (Comm::solo(), Duration::from_secs(1));
    let mut criterion =
        Criterion::default().sample_size(10).warm_up_time(second).measurement_time(3 * second).configure_from_args();
    cubic(&mut criterion, &comm);
    products(&mut criterion, &comm);
    vectors(&mut criterion, &comm);
    criterion.final_summary();
}
