//! Any array as a batch of planes, in whose rows and columns the window lies.

use crate::{DynArray, Result};

/// With fewer elements after its axis, a window of one axis lies along the rows of the planes, and not across them.
const MIN_COLUMNS: usize = 16;

pub(super) struct Planes {
    /// The array's axes, in the order in which the planes have them.
    order: Vec<isize>,
    /// The shape in that order.
    shape: Vec<usize>,
    /// Where the axes that make up the rows start, and those that make up the columns.
    starts: [usize; 2],
    /// Whether the window lies along the rows' axis, and along the columns'.
    windowed: [bool; 2],
}

impl Planes {
    /// `axes` are one or two.
    pub(super) fn new(shape: &[usize], axes: &[usize]) -> Planes {
        let ndim = shape.len();
        let mut order = Vec::from_iter((0..ndim).filter(|axis| !axes.contains(axis)).chain(axes.iter().copied()));
        let (starts, windowed) = match *axes {
            [axis] if shape[axis + 1..].iter().product::<usize>() >= MIN_COLUMNS => {
                order = Vec::from_iter(0..ndim);
                ([axis, axis + 1], [true, false])
            }
            [_] => ([0, ndim - 1], [false, true]),
            _ => ([ndim - 2, ndim - 1], [true, true]),
        };
        let shape = order.iter().map(|&axis| shape[axis]).collect();
        Planes { order: order.into_iter().map(|axis| axis as isize).collect(), shape, starts, windowed }
    }

    /// The rows and columns of a window with these sides.
    pub(super) fn window(&self, sides: &[usize]) -> [usize; 2] {
        let mut sides = sides.iter().copied();
        self.windowed.map(|is_windowed| is_windowed.then(|| sides.next()).flatten().unwrap_or(1))
    }

    /// An array that has the original's shape but along the window's axes.
    pub(super) fn arrange(&self, array: &DynArray) -> Result<DynArray> {
        let array = array.permute(&self.order)?;
        array.reshape(self.merged(array.shape()))
    }

    /// The same, if that takes no copy and gives planes of this shape.
    pub(super) fn view(&self, array: &DynArray, planes: &[usize]) -> Option<DynArray> {
        let array = array.permute(&self.order).ok().filter(|array| array.shape() == self.parted(planes))?;
        let is_view = array.program().ok()?.inputs.iter().all(|input| input.layout.reshaped(planes).is_some());
        is_view.then(|| array.reshape(planes.to_vec()).ok())?
    }

    /// Undoes [`Planes::arrange`]. Any axes before those of the planes stay.
    pub(super) fn restore(&self, planes: &DynArray) -> Result<DynArray> {
        let (leading, own) = planes.shape().split_at(planes.ndim() - 3);
        let mut places = Vec::from_iter(0..(leading.len() + self.order.len()) as isize);
        for (place, &axis) in self.order.iter().enumerate() {
            places[leading.len() + axis as usize] = (leading.len() + place) as isize;
        }
        planes.reshape([leading, &self.parted(own)].concat())?.permute(places)
    }

    fn merged(&self, shape: &[usize]) -> [usize; 3] {
        let [rows, columns] = self.starts;
        [&shape[..rows], &shape[rows..columns], &shape[columns..]].map(|axes| axes.iter().product())
    }

    fn parted(&self, planes: &[usize]) -> Vec<usize> {
        let mut shape = self.shape.clone();
        for side in (0..2).filter(|&side| self.windowed[side]) {
            shape[self.starts[side]] = planes[1 + side];
        }
        shape
    }
}
