//! The ways to find G at a complex z: which one a run takes, and what it costs.

use super::grid::Grid;
use super::spec::LocalLawSpec;
use crate::ensemble::equivalent::semicircle;
use crate::ensemble::{Demand, MatrixCost, Parameter, Products, ResolventMethod};
use crate::error::{Result, require};
use crate::job::semirandom::matrices::MatrixPlan;
use crate::job::semirandom::matrix_settings::{MatrixSettings, Precision, ResolventName};
use crate::local_law::probed::{POINTS_PER_RUN, trace_probes};
use crate::operator::Blocks;
use crate::operator::eigen::Eigendecomposition;
use crate::runner::{Cost, IdleSetting, Phase};
use num_complex::Complex64;

/// Below this η, rounding in single precision leaves errors of ε/η² > 10⁻³ in the bulk.
pub const LEAST_SINGLE_ETA: f64 = 0.01;
/// From so many points on, one eigendecomposition is quicker than an inversion for each.
const POINTS_FOR_EIGEN: usize = 7;
/// Up to this N it is chosen for them, in 6.4 GB; and a sparse matrix is made dense.
const LARGEST_AUTO_EIGEN: usize = 1 << 14;
/// Up to this N a dense matrix is inverted unasked, in 137 GB over all ranks.
const LARGEST_AUTO_INVERSION: usize = 1 << 17;
/// Roughly what scanning one entry of G is worth in flops.
const FLOPS_TO_SCAN: f64 = 200.0;

/// The names of the timings.
pub const EXTREMES_PHASE: &str = "extremes";
pub const EIGEN_PHASE: &str = "eigendecomposition";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    Inversion(Precision),
    Eigendecomposition,
    /// So many columns, by solving.
    Solves(usize),
    /// So many columns, by the fast transform that diagonalises J.
    Transforms(usize),
}

/// The search for the extreme eigenvalues ends after so many products. Their gaps close as N^(−2/3), so it takes N^(1/3).
pub fn steps_for_extremes(n: usize, method: Method) -> usize {
    // A Haar matrix grows with each product.
    if matches!(method, Method::Transforms(_)) { 100 } else { (40.0 * (n as f64).cbrt()) as usize }
}

/// Under `auto` the method is open until N is known, so the settings of every method that it may choose apply.
pub fn idle_settings(LocalLawSpec { matrix, grid, .. }: &LocalLawSpec) -> Vec<IdleSetting> {
    use ResolventName::{Auto, Dense, Eigen, Iterative};
    let is_entrywise = matrix.uses(Parameter::ResolventMethod);
    let may_be = |name| !grid.diagonal_only && (matrix.resolvent == name || matrix.resolvent == Auto);
    let may_probe = may_be(Iterative) || !(is_entrywise || grid.diagonal_only || matrix.resolvent == Eigen);
    let groups = [
        matrix.idle_ensemble_settings(),
        IdleSetting::unless(is_entrywise || matrix.resolvent != Iterative, &["resolvent"], "a stored matrix"),
        IdleSetting::unless(is_entrywise && may_be(Dense), &["precision"], "a dense resolvent"),
        IdleSetting::unless(is_entrywise && may_be(Iterative), &["solve-tolerance"], "an iterative resolvent"),
        IdleSetting::unless(may_probe, &["probes"], "a resolvent that is not stored"),
    ];
    groups.into_iter().flatten().collect()
}

impl Method {
    /// It depends on the settings alone, and not on the machine, as the results do.
    pub fn choose(spec: &LocalLawSpec, plan: &MatrixPlan, grid: &Grid) -> Result<Self> {
        let (MatrixSettings { resolvent, precision, probes, .. }, n) = (&spec.matrix, plan.n);
        let is_free = *resolvent == ResolventName::Auto && *precision == Precision::Double;
        let is_too_large = n > if plan.is_sparse() { LARGEST_AUTO_EIGEN } else { LARGEST_AUTO_INVERSION };
        let method = match resolvent {
            ResolventName::Eigen => Self::Eigendecomposition,
            ResolventName::Auto if spec.grid.diagonal_only => Self::Eigendecomposition,
            _ if !spec.matrix.uses(Parameter::ResolventMethod) => Self::Transforms(n.min(*probes)),
            _ if is_free && n <= LARGEST_AUTO_EIGEN && grid.len() >= POINTS_FOR_EIGEN => Self::Eigendecomposition,
            _ if (is_free && is_too_large) || *resolvent == ResolventName::Iterative => Self::Solves(n.min(*probes)),
            _ => Self::Inversion(*precision),
        };
        let is_eigen = method == Self::Eigendecomposition;
        require!(is_eigen || !spec.grid.diagonal_only, "--diagonal-only needs --resolvent eigen");
        require!(
            !is_eigen || n <= Eigendecomposition::LARGEST_N || spec.sampling.theory_only,
            "LAPACK's eigendecomposition takes N up to {}, not {n}; use --resolvent dense or iterative{}",
            Eigendecomposition::LARGEST_N,
            if spec.grid.diagonal_only { ", without --diagonal-only" } else { "" }
        );
        let least_eta = grid.etas.iter().copied().fold(f64::INFINITY, f64::min);
        require!(
            method != Self::Inversion(Precision::Single) || least_eta >= LEAST_SINGLE_ETA,
            "single precision serves only η ≥ {LEAST_SINGLE_ETA}, not {least_eta:e}; use --precision double"
        );
        Ok(method)
    }

    /// The `--resolvent` that asks for it.
    pub fn name(self) -> ResolventName {
        match self {
            Self::Inversion(_) | Self::Transforms(_) => ResolventName::Dense,
            Self::Eigendecomposition => ResolventName::Eigen,
            Self::Solves(_) => ResolventName::Iterative,
        }
    }

    /// Those of G that it sees.
    pub fn columns(self, n: usize) -> usize {
        if let Self::Solves(columns) | Self::Transforms(columns) = self { columns } else { n }
    }

    /// A sentence for the report.
    pub fn note(self) -> String {
        match self {
            Self::Inversion(_) => "G is inverted whole at each z. --resolvent eigen also gives all eigenvalues.".into(),
            Self::Eigendecomposition => "G comes from one eigendecomposition of each sample, on one rank. --resolvent dense lets ranks share a sample.".into(),
            Self::Solves(columns) => {
                format!(
                    "G is probed in {columns} column(s), by Lanczos solves, and its trace is estimated from random vectors."
                )
            }
            Self::Transforms(columns) => {
                format!("G is probed in {columns} column(s), by fast transforms. --resolvent eigen sees all of it.")
            }
        }
    }
}

/// What a sample's cost depends on, beside its method.
#[derive(Clone, Copy)]
pub struct CostModel<'a> {
    pub spec: &'a LocalLawSpec,
    pub plan: &'a MatrixPlan,
    pub grid: &'a Grid,
}

impl CostModel<'_> {
    /// Of a column at z. The residual falls by |ζ| at each step, for the semicircle of an ensemble's own width.
    fn solve_steps(&self, z: Complex64) -> f64 {
        let energy = self.plan.limiting_law().map_or(0.0, |law| z.re - (law.edge() - 2.0));
        let rate = -semicircle(Complex64::new(energy, z.im)).norm().ln();
        (-self.spec.matrix.solve_tolerance.ln() / rate.max(f64::EPSILON)).clamp(1.0, 2.0 * self.plan.n as f64)
    }

    /// Those with J that finding G takes.
    fn products(&self, method: Method) -> f64 {
        match method {
            Method::Inversion(_) | Method::Eigendecomposition => 0.0,
            // The real and the imaginary part of each column and of Gx, and as much again for a spike.
            Method::Transforms(columns) => {
                (self.grid.len() * (columns + 2) * if self.spec.matrix.structure.spike.is_some() { 4 } else { 2 })
                    as f64
            }
            Method::Solves(columns) => {
                let steps: Vec<f64> = self.grid.points().map(|z| self.solve_steps(z)).collect();
                let longest = |steps: &[f64]| steps.iter().copied().fold(0.0, f64::max);
                let forms = 1 + trace_probes(columns, self.spec.matrix.matrix.is_some());
                columns as f64 * steps.chunks(POINTS_PER_RUN).map(longest).sum::<f64>()
                    + forms as f64 * longest(&steps) / 2.0
            }
        }
    }

    /// Those that the search for the extreme eigenvalues usually takes.
    fn products_for_extremes(&self, method: Method) -> f64 {
        let most = steps_for_extremes(self.plan.n, method) as f64;
        match method {
            Method::Eigendecomposition => 0.0,
            Method::Transforms(_) => most * f64::from(self.spec.matrix.structure.spike.is_some()),
            Method::Inversion(_) | Method::Solves(_) => most / 3.0,
        }
    }

    /// What a sample asks of its ensemble.
    pub fn demand(&self, method: Method) -> Demand {
        let visits_rows = self.spec.matrix.save_matrix;
        match method {
            Method::Solves(_) | Method::Transforms(_) => Demand {
                visits_rows,
                ..Demand::of_products((self.products(method) + self.products_for_extremes(method)) as usize)
            },
            Method::Inversion(_) | Method::Eigendecomposition => Demand {
                // A fast transform is made dense row by row.
                visits_rows: visits_rows || !self.spec.matrix.uses(Parameter::ResolventMethod),
                coupling_products: Products::Few,
                ..Demand::of_products(0)
            },
        }
    }

    /// Of forming J as a stored matrix, once.
    pub fn forming_flops(&self) -> f64 {
        self.plan.matrix_cost(1, Demand::new(ResolventMethod::Dense, 0)).draw_flops
    }

    /// Of finding G at all points, without the eigendecomposition.
    pub fn resolvent_flops(&self, method: Method) -> f64 {
        let (n, points) = (self.plan.n as f64, self.grid.len() as f64);
        match method {
            Method::Inversion(_) => 3.0 * points * n.powi(3),
            Method::Eigendecomposition if self.spec.grid.diagonal_only => 4.0 * points * n * n,
            Method::Eigendecomposition => 2.0 * points * n.powi(3),
            Method::Solves(_) | Method::Transforms(_) => {
                self.products(method) * self.plan.matrix_cost(1, self.demand(method)).product_flops
            }
        }
    }

    pub fn cost(&self, method: Method, ranks: usize) -> Cost {
        match method {
            Method::Inversion(precision) => self.cost_of_inversions(precision, ranks),
            Method::Eigendecomposition => self.cost_of_eigendecomposition(),
            Method::Solves(_) | Method::Transforms(_) => self.cost_of_probes(method, ranks),
        }
    }

    /// Of J alone, with so many vectors.
    fn base_cost(&self, method: Method, ranks: usize, vectors: f64) -> Cost {
        Cost { savings: Vec::new(), ..self.plan.cost_of(self.demand(method), ranks, vectors) }
    }

    /// Passing over so many entries of G at each point.
    fn scan(&self, entries: f64) -> Phase {
        Phase { steps: self.grid.len(), ..Phase::new("local_law", FLOPS_TO_SCAN * entries * self.grid.len() as f64) }
    }

    fn cost_of_inversions(&self, precision: Precision, ranks: usize) -> Cost {
        let (method, n, points) = (Method::Inversion(precision), self.plan.n, self.grid.len());
        let part_bytes = if precision == Precision::Single { 4.0 } else { 8.0 };
        let inversions = MatrixCost::of_complex_inversions(n, ranks, points, part_bytes);
        // The diagonal, x and the rows' norms are whole on every rank.
        let base = self.base_cost(method, ranks, 10.0 * ranks as f64);
        let (blocks, entries) = (Blocks::new(n, ranks, 0), (n as f64).powi(2) / 2.0);
        let (forming, extremes) =
            (points as f64 * self.forming_flops(), 4.0 * entries * self.products_for_extremes(method));
        let dense =
            |name, flops, width| Phase { steps: points * n.div_ceil(width), ..self.plan.dense_phase(name, flops) };
        Cost {
            memory: base.memory + inversions.memory,
            shared_memory: inversions.shared_memory,
            flops: forming + extremes + inversions.resolvent_flops,
            traffic: inversions.traffic,
            node_traffic: inversions.node_traffic,
            messages: inversions.messages,
            checkpoint: Some(inversions.checkpoint),
            phases: vec![
                dense("generate", forming, blocks.gram_width()),
                Phase::new(EXTREMES_PHASE, extremes),
                dense("resolvent", inversions.resolvent_flops, blocks.panel_width_for(2)),
                self.scan(entries),
            ],
            ..base
        }
    }

    /// On one rank.
    fn cost_of_eigendecomposition(&self) -> Cost {
        let (method, n) = (Method::Eigendecomposition, self.plan.n as f64);
        let base = self.base_cost(method, 1, 20.0);
        let (decomposing, resolvents) = (Eigendecomposition::FLOPS * n.powi(3), self.resolvent_flops(method));
        let phases = vec![
            Phase::new("generate", self.forming_flops() + base.flops),
            Phase::new(EIGEN_PHASE, decomposing),
            Phase { steps: self.grid.len(), ..Phase::new("resolvent", resolvents) },
            self.scan(if self.spec.grid.diagonal_only { 4.0 * n } else { n * n / 2.0 }),
        ];
        Cost {
            memory: base.memory + Eigendecomposition::BYTES * n * n,
            flops: base.flops + self.forming_flops() + decomposing + resolvents,
            checkpoint: base.checkpoint.map(|_| 8.0 * n * n),
            phases,
            ..base
        }
    }

    fn cost_of_probes(&self, method: Method, ranks: usize) -> Cost {
        let solved_points = if let Method::Solves(_) = method { self.grid.len().min(POINTS_PER_RUN) } else { 1 };
        let base = self.base_cost(method, ranks, 6.0 + 4.0 * solved_points as f64);
        let all_products = (self.products(method) + self.products_for_extremes(method)).max(1.0);
        let phase = |name, products: f64| Phase {
            steps: (products as usize).max(1),
            ..Phase::new(name, base.flops * products / all_products)
        };
        let phases =
            vec![phase(EXTREMES_PHASE, self.products_for_extremes(method)), phase("resolvent", self.products(method))];
        Cost { phases, ..base }
    }
}
