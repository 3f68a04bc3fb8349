//! A job's source of matrices: its checks, its cost, and the steps that every sample goes through.

use super::flags::{EnsembleName, MatrixSettings, SpectrumName};
use crate::ensemble::user::{Spectrum, Stored, UserMatrix};
use crate::ensemble::{Demand, Eigenvalues, Ensemble, Entries, Family, Instance, Law, Method, Profile, Work};
use crate::error::{Collective, Error, Result, require};
use crate::input::{MatrixFile, read_vector};
use crate::operator::Outcome;
use crate::operator::dense::{Blocks, SymmetricMatrix};
use crate::operator::fast::chirp::Wave;
use crate::operator::summand::SparseEntries;
use crate::operator::vector::Space;
use crate::parallel::Comm;
use crate::record::{Axis, Record};
use crate::runner::context::Context;
use crate::runner::job::{Cost, Sampling};
use crate::setting::NameOrFile;
use crate::store::sample::Streamed;

const LARGEST_N: usize = 1 << 48;
const COUPLING: &str = "matrix/coupling";

pub struct Matrices {
    pub flags: MatrixSettings,
    pub ensemble: Ensemble,
    /// Whether N is known: `--theory-only` can do without it.
    pub is_sized: bool,
    file: Option<MatrixFile>,
    /// A user's matrix has its own only after [`Self::prepare`].
    spectrum: Spectrum,
}

impl Matrices {
    /// `implied_n` is the size that another input suggests.
    pub fn new(flags: &MatrixSettings, sampling: &Sampling, implied_n: Option<usize>) -> Result<Self> {
        flags.check()?;
        let file = flags.matrix.as_ref().map(|file| MatrixFile::open(&file.0)).transpose()?;
        let (law, listed) = named_law(flags)?;
        let n = file.as_ref().map(MatrixFile::n).or(sampling.n).or(implied_n).or(listed);
        require!(n.is_some() || sampling.theory_only, "give the size with -n");
        let (is_sized, n) = (n.is_some(), n.unwrap_or(1));
        require!((1..=LARGEST_N).contains(&n), "-n must be between 1 and 2^48, not {n}");
        require!(
            sampling.n.is_none_or(|given| given == n),
            "the matrix has {n} rows, which differs from -n; leave -n out"
        );
        let family = family(flags, n, file.as_ref())?;
        let ensemble = Ensemble { n, family, signed: flags.is_signed(), method: flags.method() };
        require!(
            n.is_power_of_two() || !ensemble.needs_powers_of_two(),
            "walsh and hadamard need N to be a power of two, such as {}, not {n}; sine, cosine and haar take any N",
            n.next_power_of_two()
        );
        Ok(Self { flags: flags.clone(), ensemble, is_sized, file, spectrum: Spectrum::exact(law) })
    }

    pub fn n(&self) -> usize {
        self.ensemble.n
    }

    pub fn law(&self) -> &Law {
        &self.spectrum.law
    }

    /// The columns of M that the local-law check sees.
    pub fn checked_columns(&self) -> usize {
        if self.ensemble.is_dense() { self.n() } else { self.flags.probes.min(self.n()) }
    }

    pub fn usable_ranks(&self, available: usize) -> usize {
        if self.ensemble.needs_powers_of_two() { 1 << available.min(self.n()).ilog2() } else { available }
    }

    /// `demand`, with what the checks and `--save-matrix` add to it.
    fn full_demand(&self, demand: Demand) -> Demand {
        let probing = if demand.local_law && !self.ensemble.is_dense() { 2 * self.checked_columns() } else { 0 };
        Demand { products: demand.products + probing, rows: demand.rows || self.flags.save_matrix, ..demand }
    }

    pub fn work(&self, ranks: usize, demand: Demand) -> Work {
        self.ensemble.work(ranks, self.full_demand(demand))
    }

    /// For a job that itself holds so many vectors.
    pub fn cost(&self, ranks: usize, demand: Demand, vectors: f64) -> Cost {
        let (n, demand) = (self.n() as f64, self.full_demand(demand));
        let memory = |ensemble: &Ensemble| ensemble.work(ranks, demand).memory + vectors * 8.0 * n / ranks as f64;
        let other = |method: Method, family: Family| memory(&Ensemble { method, family, ..self.ensemble.clone() });
        let (iterative, family) = (Method::Iterative { tolerance: self.flags.solve_tolerance }, &self.ensemble.family);
        let packed = match *family {
            Family::Covariance { patterns, .. } => Family::Covariance { entries: Entries::Rademacher, patterns },
            Family::Wigner(_) => Family::Wigner(Entries::Rademacher),
            _ => family.clone(),
        };
        let mut alternatives = vec![
            ("--precision single".to_string(), other(Method::DenseSingle, family.clone())),
            ("--resolvent iterative".to_string(), other(iterative, family.clone())),
            ("--resolvent iterative --entries rademacher".to_string(), other(iterative, packed)),
        ];
        alternatives.dedup_by(|later, earlier| later.1 == earlier.1);
        alternatives.retain(|alternative| alternative.1 < memory(&self.ensemble));
        let work = self.ensemble.work(ranks, demand);
        // A step's non-linearity and statistics take about 60 flops a site.
        let stepping = demand.products as f64 * (work.product_flops + 60.0 * n);
        let flops = work.draw_flops + work.centre_flops + work.square_flops + stepping;
        Cost { memory: memory(&self.ensemble), flops, traffic: work.traffic, alternatives }
    }

    pub fn streamed(&self) -> Option<Streamed> {
        let axes = vec![Axis::counting("row", self.n()), Axis::counting("column", self.n())];
        self.flags.save_matrix.then(|| Streamed { path: COUPLING.into(), description: "the matrix J".into(), axes })
    }

    /// Reads the user's matrix, if there is one, and finds its law. Collective.
    pub fn prepare(&mut self, comm: &Comm) -> Collective<()> {
        let Some(file) = &self.file else { return Ok(()) };
        let blocks = Blocks::new(file.n(), comm.size(), comm.rank());
        let mut matrix = UserMatrix::new(comm.agree(read_own_rows(file, blocks))?, blocks);
        let size = matrix.mean_square(comm).sqrt();
        if !(1e-60..1e60).contains(&size) {
            let message =
                format!("√(Tr J²/N) is {size:e}: the matrix is zero, or its entries are too small or too large");
            return Err(Error::input(message).at(self.flags.describe()).on_every_rank());
        }
        if self.flags.normalize {
            matrix = matrix.scaled(size.recip());
        }
        self.spectrum = matrix.spectrum(Space::new(file.n(), comm));
        self.ensemble.family = Family::User { matrix: Some(matrix), sparse_entries: file.sparse_entries() };
        Ok(())
    }

    /// What theory says of M, whichever job uses it.
    pub fn theory(&self, profile: &Profile) -> Record {
        let mut record = Record::default();
        record.put_scalar("theory/edge", "the right edge of the spectral law", self.law().edge());
        record.put_scalar("theory/lambda", "λ of the resolvent", profile.lambda.unwrap_or(f64::NAN));
        record.put_scalar("theory/sigma_psi2", "σ_ψ², the limit of Tr M²/N", profile.variance);
        record.put_scalar("theory/centre", "the law's mean of X: G(λ), or the mean eigenvalue without λ", profile.mean);
        let stderr = self.spectrum.stderr(|x| profile.excess(x));
        record.put_scalar("theory/centre_stderr", "standard error of /theory/centre; 0 where the law is exact", stderr);
        record
    }

    /// Draws the sample that `context` names. Collective.
    pub fn draw<'a>(&self, context: &Context<'a>, profile: Profile, demand: Demand) -> Drawn<'a> {
        let (space, work) = (Space::new(self.n(), context.comm), self.work(context.comm.size(), demand));
        let draw = || self.ensemble.draw(space, self.law(), profile, context.key, demand.coupling);
        Drawn { instance: context.phase("generate", work.draw_flops, draw), space, work, profile }
    }

    /// Writes J if that was asked for. It comes last, because it fixes the rest of a lazy Haar matrix. Collective.
    pub fn save(&self, context: &Context, drawn: &mut Drawn) {
        if self.flags.save_matrix {
            let mut write =
                |row: usize, column: usize, values: &[f64]| context.sink.write(COUPLING, row, column, values);
            context.phase("save_matrix", 0.0, || drawn.instance.visit_rows(drawn.space, &mut write));
        }
    }
}

/// One sample's matrix.
pub struct Drawn<'a> {
    pub instance: Box<dyn Instance + 'a>,
    pub space: Space<'a>,
    pub work: Work,
    pub profile: Profile,
}

impl Drawn<'_> {
    /// Forms M. Collective.
    pub fn centre(&mut self, context: &Context) -> Outcome<()> {
        context.phase("resolvent", self.work.centre_flops, || self.instance.centre())
    }

    /// Notes what the iterative resolvent has cost so far.
    pub fn count_products(&self, record: &mut Record) {
        if let Some(products) = self.instance.solver_products().filter(|&products| products > 0) {
            record.put_scalar(
                "statistics/solver_products",
                "products with J that the iterative resolvent took",
                products as f64,
            );
        }
    }
}

/// The ensemble's law, and the number of eigenvalues if they come from a file.
fn named_law(flags: &MatrixSettings) -> Result<(Law, Option<usize>)> {
    let spectrum = match flags.ensemble {
        Some(EnsembleName::Sk) => NameOrFile::Name(SpectrumName::Semicircle),
        Some(EnsembleName::Hopfield) => NameOrFile::Name(SpectrumName::MarchenkoPastur),
        Some(EnsembleName::Hadamard | EnsembleName::Haar) => flags.spectrum.clone(),
        _ => NameOrFile::Name(SpectrumName::PlusMinusOne),
    };
    Ok(match spectrum {
        NameOrFile::Name(SpectrumName::PlusMinusOne) => (Law::plus_minus_one(), None),
        NameOrFile::Name(SpectrumName::Semicircle) => (Law::Semicircle, None),
        NameOrFile::Name(SpectrumName::MarchenkoPastur) => (Law::MarchenkoPastur { a: flags.phi.sqrt() }, None),
        NameOrFile::File(file) => {
            let place = "--spectrum is not plus-minus-one, semicircle or marchenko-pastur, so it is read as a file";
            let eigenvalues = read_vector(&file.0).map_err(|error| error.at(place))?;
            let count = eigenvalues.len();
            (Law::listed(eigenvalues), Some(count))
        }
    })
}

fn family(flags: &MatrixSettings, n: usize, file: Option<&MatrixFile>) -> Result<Family> {
    let eigenvalues = if flags.spectrum == NameOrFile::Name(SpectrumName::PlusMinusOne) {
        Eigenvalues::Signs
    } else {
        Eigenvalues::Quantiles
    };
    Ok(match flags.ensemble {
        Some(EnsembleName::Sk) => Family::Wigner(flags.entries),
        Some(EnsembleName::Hopfield) => {
            let patterns = (flags.phi * n as f64).round();
            require!(
                patterns >= 1.0 || n == 1,
                "φN = {} rounds to no patterns; raise --phi or -n",
                flags.phi * n as f64
            );
            Family::Covariance { entries: flags.entries, patterns: (patterns as usize).max(1) }
        }
        Some(EnsembleName::Sine) => Family::Wave(Wave::Sine),
        Some(EnsembleName::Cosine) => Family::Wave(Wave::Cosine),
        Some(EnsembleName::Walsh) => Family::Walsh,
        Some(EnsembleName::Hadamard) => Family::Hadamard(eigenvalues),
        Some(EnsembleName::Haar) => Family::Haar(eigenvalues),
        None => Family::User { matrix: None, sparse_entries: file.and_then(MatrixFile::sparse_entries) },
    })
}

fn read_own_rows(file: &MatrixFile, blocks: Blocks) -> Result<Stored> {
    let wanted = |row: usize| blocks.holds_row(row);
    if file.sparse_entries().is_some() {
        return Ok(Stored::Sparse(SparseEntries(file.read_sparse(&wanted)?)));
    }
    let rows = file.read_dense(&wanted)?;
    Ok(Stored::Dense(SymmetricMatrix::from_rows(blocks, |i, row| row.copy_from_slice(&rows[i]))))
}
