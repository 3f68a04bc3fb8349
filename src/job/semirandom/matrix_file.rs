//! The file of `--matrix`: the settings that say how to read it, and what becomes of its diagonal.

use crate::ensemble::user::OwnRows;
use crate::error::{Collective, Result, require};
use crate::input::{Contents, Findings, Hints, Labels, LowerRows, MatrixFile, MatrixFormat};
use crate::operator::{Blocks, SparseEntries, SymmetricMatrix};
use crate::parallel::Comm;
use crate::setting::{InputFile, choices, settings};
use crate::store::Remarks;

choices! {
    pub enum DiagonalUse {
        /// It stays in J
        Keep = "keep",
        /// It is set to zero
        Drop = "drop",
        /// It leaves J and becomes the field h of tap, so that a line `i i h` gives hᵢ
        Field = "field",
    }
}

settings! {
    pub struct MatrixFileSettings under "Matrix file" {
        /// Copy each entry of a triangle to the other side; an edge that is listed both ways then counts once
        pub mirror: bool,
        /// What becomes of the diagonal [default: keep, but field in dimod's form]
        pub diagonal: Option<DiagonalUse>,
        /// What lines of two or three numbers are [default: told from the file]
        pub matrix_format: Option<MatrixFormat>,
        /// Which labels a text file has [default: told from the file]
        pub matrix_labels: Option<Labels>,
        /// The number of an edge list's first site [default: 0 if a line has it, else 1]
        pub index_base: Option<usize> as "0|1",
    }
}

/// One rank's share of the file.
pub struct OwnShare {
    pub rows: OwnRows,
    /// The whole diagonal, if it is the field.
    pub field: Option<Vec<f64>>,
    pub remarks: Remarks,
}

impl MatrixFileSettings {
    pub const KEYS: [&str; 5] = ["mirror", "diagonal", "matrix-format", "matrix-labels", "index-base"];

    /// `n` is the size that the user has given.
    pub fn open(&self, file: &InputFile, n: Option<usize>) -> Result<MatrixFile> {
        let Self { mirror, matrix_format: format, matrix_labels: labels, index_base, .. } = *self;
        require!(index_base.is_none_or(|base| base <= 1), "--index-base must be 0 or 1");
        MatrixFile::open(&file.0, Hints { size: n, format, index_base, mirror, ..Hints::new("matrix", labels) })
    }

    pub fn diagonal_use(&self, file: &MatrixFile) -> DiagonalUse {
        self.diagonal.unwrap_or(if file.diagonal_is_field() { DiagonalUse::Field } else { DiagonalUse::Keep })
    }

    /// `has_spins` says whether the job's matrix couples Ising spins, which also feel a field. Collective.
    pub fn read(&self, file: &MatrixFile, has_spins: bool, comm: &Comm) -> Collective<OwnShare> {
        let blocks = Blocks::on(file.n(), comm);
        let Contents { mut rows, diagonal, findings } = comm.agree(file.read_rows(&|row| blocks.holds_row(row)))?;
        let findings = comm.gather_on_all(findings).into_iter().fold(Findings::default(), Findings::join);
        let mut remarks = Remarks::from(file.account(&findings));
        let diagonal_use = self.diagonal_use(file);
        let entries = diagonal.iter().filter(|&&entry| entry != 0.0).count();
        match (diagonal_use, has_spins) {
            (DiagonalUse::Field, true) => remarks.notes.push(format!(
                "Its diagonal gives {entries} field(s), and h is 0 at the other sites. The spins feel θh, which neither \
                 β nor --normalize scales."
            )),
            _ if entries == 0 => {}
            (DiagonalUse::Keep, true) if self.diagonal.is_none() => remarks.notes.push(format!(
                "The diagonal of J is not zero at {entries} site(s). It does not affect the spins, since σᵢ² = 1, but it \
                 enters the TAP equations: --diagonal drop removes it, and --diagonal field reads it as the field h."
            )),
            (DiagonalUse::Keep, _) => {}
            (DiagonalUse::Drop, _) => remarks.notes.push(format!("Its diagonal was dropped at {entries} site(s).")),
            (DiagonalUse::Field, false) => remarks.notes.push(format!(
                "Its diagonal gives {entries} field(s), which only tap uses; --diagonal keep leaves them in J."
            )),
        }
        if diagonal_use != DiagonalUse::Keep {
            rows.drop_diagonal();
        }
        let rows = match rows {
            LowerRows::Sparse(entries) => OwnRows::Sparse(SparseEntries(entries)),
            LowerRows::Dense(rows) => {
                OwnRows::Dense(SymmetricMatrix::from_rows(blocks, |i, row| row.copy_from_slice(&rows[i])))
            }
        };
        Ok(OwnShare { rows, field: (diagonal_use == DiagonalUse::Field).then_some(diagonal), remarks })
    }
}
