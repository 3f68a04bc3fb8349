//! An instance with its matrices dealt to the ranks. Every rank holds the n×K arrays whole.

use super::tiled::{TiledMatrix, TiledTensor, stored_rows, stored_values};
use crate::model::tilted::from_rows;
use crate::model::{Instance, Model, SideChannel, TensorShape};
use crate::numeric::small::Matrix;
use crate::operator::LinearOperator;
use crate::parallel::Comm;
use crate::random::Key;
use ndarray::Array2;
use std::sync::Mutex;

/// The fields (A, B) of a Gaussian channel on a block, which tilt row i by exp(Bᵢ·x − ½xᵀAx).
#[derive(Clone)]
pub struct GaussianFields {
    pub precision: Matrix,
    pub field: Array2<f64>,
}

impl GaussianFields {
    pub fn zeros((rows, components): (usize, usize)) -> Self {
        Self { precision: Matrix::zeros((components, components)), field: Array2::zeros((rows, components)) }
    }

    /// Those of both channels together.
    pub fn plus(&self, other: &Self) -> Self {
        Self { precision: &self.precision + &other.precision, field: &self.field + &other.field }
    }
}

/// Any operator whose vectors are whole on each rank can serve as a design or a data matrix.
type Operator<'a> = Box<dyn LinearOperator + 'a>;

pub enum ObservedTensor<'a> {
    /// Y. If the tensor is symmetric, it is Y + Yᵀ off the diagonal.
    Matrix(Operator<'a>),
    HigherOrder(TiledTensor<'a>),
}

impl<'a> ObservedTensor<'a> {
    fn new(shape: TensorShape, comm: &'a Comm, fill: impl Fn(&[usize], usize, &mut [f64]) + Sync) -> Self {
        let (order, tensor) = (shape.lengths.len(), TiledTensor::new(shape, comm, fill));
        if order == 2 { Self::Matrix(Box::new(TiledMatrix(tensor))) } else { Self::HigherOrder(tensor) }
    }
}

pub struct DistributedInstance<'a> {
    pub comm: &'a Comm,
    pub n: usize,
    /// Every block, if they are known.
    pub signal: Option<Vec<Array2<f64>>>,
    /// Every block's λ and h = Yλ^½; zero for a block without a side channel.
    pub sides: Vec<GaussianFields>,
    /// θ of each layer.
    pub designs: Vec<Operator<'a>>,
    /// The observed layer's outputs, row-major.
    pub labels: Vec<f64>,
    pub tensor: Option<ObservedTensor<'a>>,
}

/// Upper bounds on what all ranks hold of the designs and the tensor.
pub struct StoredSize {
    pub values: f64,
    pub rows: f64,
}

pub fn stored_size(model: &Model, n: usize) -> StoredSize {
    let shapes: Vec<_> =
        model.design_shapes(n).into_iter().map(TensorShape::from).chain(model.tensor_shape(n)).collect();
    StoredSize { values: shapes.iter().map(stored_values).sum(), rows: shapes.iter().map(stored_rows).sum() }
}

impl<'a> DistributedInstance<'a> {
    /// Takes all but the tensor from `instance`.
    fn without_tensor(model: &Model, instance: &Instance, designs: Vec<Operator<'a>>, comm: &'a Comm) -> Self {
        let (n, components) = (instance.n, model.components());
        let mut sides: Vec<_> = model.rows(n).iter().map(|&rows| GaussianFields::zeros((rows, components))).collect();
        for (block, side) in model.studied().zip(&instance.sides) {
            sides[block] =
                GaussianFields { precision: side.lambda.clone(), field: from_rows(&side.field(), components) };
        }
        let signal = instance.signal.as_ref().map(|blocks| blocks.iter().map(|x| from_rows(x, components)).collect());
        let labels = if model.output().is_some() { instance.observations.clone() } else { Vec::new() };
        Self { comm, n, signal, sides, designs, labels, tensor: None }
    }

    /// The instance of [`Instance::draw`], of which each rank draws its own rows only. Collective.
    pub fn draw(model: &Model, side: &SideChannel, n: usize, key: Key, comm: &'a Comm) -> Self {
        let mut designs: Vec<Operator> = Vec::new();
        let instance = Instance::draw_vectors(model, side, n, key, |layer| {
            let width = layer.channel.width(layer.components);
            let outputs = Mutex::new(vec![0.0; layer.shape.rows * width]);
            designs.push(Box::new(TiledMatrix(TiledTensor::new(layer.shape.into(), comm, |row, _, out| {
                let values = layer.draw_rows(row[0], out);
                outputs.lock().expect("no thread panics")[row[0] * width..][..width].copy_from_slice(&values);
            }))));
            let mut outputs = outputs.into_inner().expect("no thread panics");
            comm.sum_each(&mut outputs);
            outputs
        });
        let tensor = model.tensor_shape(n).zip(instance.planted_tensor(model, key)).map(|(shape, tensor)| {
            ObservedTensor::new(shape, comm, |fibre, first, out| tensor.draw_fibre(fibre, first, out))
        });
        Self { tensor, ..Self::without_tensor(model, &instance, designs, comm) }
    }

    /// Takes this rank's rows from a whole instance. Not collective.
    pub fn deal(model: &Model, mut instance: Instance, comm: &'a Comm) -> Self {
        let copy_from = |values: Vec<f64>, shape: TensorShape| {
            move |fibre: &[usize], first: usize, out: &mut [f64]| {
                out.copy_from_slice(&values[shape.position(fibre, first)..][..out.len()])
            }
        };
        let designs = instance.designs.drain(..).zip(model.design_shapes(instance.n)).map(|(values, shape)| {
            Box::new(TiledMatrix(TiledTensor::new(shape.into(), comm, copy_from(values, shape.into())))) as Operator
        });
        let designs = designs.collect();
        let data = Self::without_tensor(model, &instance, designs, comm);
        let tensor =
            |shape: TensorShape| ObservedTensor::new(shape.clone(), comm, copy_from(instance.observations, shape));
        Self { tensor: model.tensor_shape(data.n).map(tensor), ..data }
    }

    /// Whether no side channel singles out one of the signal's symmetric copies.
    pub fn has_no_side_channel(&self) -> bool {
        self.sides.iter().flat_map(|side| &side.precision).all(|&entry| entry == 0.0)
    }
}
