//! Division of one binary fraction by another.

use super::Exact;

/// The limbs of a quotient: more than 128 bits, however few the first limb holds.
const QUOTIENT_LIMBS: usize = 6;

impl Exact {
    /// The quotient, cut to its leading limbs and made odd if that lost anything. Rounding it, or its root, therefore
    /// gives what rounding the true quotient would. `divisor` is positive.
    pub(crate) fn over(&self, divisor: &Exact) -> Exact {
        // Knuth's algorithm D wants the divisor's top bit set.
        let spare = divisor.limbs.last().map_or(0, |top| top.leading_zeros());
        let scale = Exact::from_integer(1 << spare);
        let (dividend, divisor) = (self.times(&scale), divisor.times(&scale));
        let width = divisor.limbs.len();
        let padding = (width + QUOTIENT_LIMBS).saturating_sub(dividend.limbs.len());
        let mut rest = [&vec![0; padding], &dividend.limbs[..], &[0]].concat();

        let mut quotient = vec![0; rest.len() - width];
        for (at, digit) in quotient.iter_mut().enumerate().rev() {
            let window = &mut rest[at..=at + width];
            let leading = u64::from(window[width]) << 32 | u64::from(window[width - 1]);
            // At most 2 too large.
            *digit = (leading / u64::from(divisor.limbs[width - 1])).min(u32::MAX.into()) as u32;
            let mut borrow = add_multiple(window, &divisor.limbs, -i128::from(*digit));
            while borrow < 0 {
                *digit -= 1;
                borrow += add_multiple(window, &divisor.limbs, 1);
            }
        }
        quotient[0] |= u32::from(rest.iter().any(|&limb| limb != 0));
        Exact::new(self.negative, quotient, dividend.shift - padding as i32 - divisor.shift)
    }
}

/// Adds `factor × limbs` to `total`, and returns the carry out of it.
fn add_multiple(total: &mut [u32], limbs: &[u32], factor: i128) -> i128 {
    let mut carry = 0;
    for (total, &limb) in total.iter_mut().zip(limbs.iter().chain(&[0])) {
        let sum = carry + i128::from(*total) + factor * i128::from(limb);
        (*total, carry) = (sum as u32, sum >> 32);
    }
    carry
}
