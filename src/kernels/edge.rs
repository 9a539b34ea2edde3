//! What lies beyond the ends of an axis. The shaders' side is `shaders/lib/edge.wgsl`.

use crate::names::names;

/// How an axis `a b c d` goes on beyond its ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Edge {
    /// `k k | a b c d | k k`, with a value that is 0 unless one is given.
    Constant,
    /// `a a | a b c d | d d`: SciPy's `nearest`, and NumPy's `edge`.
    Clamp,
    /// `b a | a b c d | d c`: SciPy's `reflect`, and NumPy's `symmetric`.
    Reflect,
    /// `c b | a b c d | c b`: SciPy's `mirror`, and NumPy's `reflect`.
    Mirror,
    /// `c d | a b c d | a b`
    Wrap,
}

names!(Edge, Argument, "edge" {
    Constant = "constant",
    Clamp = "clamp",
    Reflect = "reflect",
    Mirror = "mirror",
    Wrap = "wrap",
});

impl Edge {
    /// The position that stands for `index` on an axis that is not empty, or `None` where the constant does.
    #[inline]
    pub(crate) fn fold(self, index: isize, len: usize) -> Option<usize> {
        let within = |period: usize| index.rem_euclid(period as isize) as usize;
        match self {
            _ if (index as usize) < len => Some(index as usize),
            Edge::Constant => None,
            Edge::Clamp => Some(if index < 0 { 0 } else { len - 1 }),
            Edge::Reflect => Some(within(2 * len).min(2 * len - 1 - within(2 * len))),
            Edge::Mirror if len == 1 => Some(0),
            Edge::Mirror => Some(within(2 * len - 2).min(2 * len - 2 - within(2 * len - 2))),
            Edge::Wrap => Some(within(len)),
        }
    }
}
