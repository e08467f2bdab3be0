//! Each fused kernel against its composed form, which burn differentiates.

use proptest::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::*;
use crate::Device;
use crate::device::values;

fn check(kernel: &impl Kernel, rows: usize) {
    compare(kernel, [[rows, kernel.inputs()], kernel.shape()], rows);
    let [rows, columns] = kernel.shape();
    assert_eq!(kernel.start(&mut |bound| bound).len(), rows * columns);
}

/// `rows` are those of the result.
fn compare(kernel: &impl Operation, shapes: [[usize; 2]; 2], rows: usize) {
    let mut random = Pcg64::seed_from_u64(rows as u64);
    let mut draw = |[rows, columns]: [usize; 2]| {
        let values = (0..rows * columns).map(|_| random.random_range(-0.6..0.6));
        Device::cpu().tensor(values.collect(), columns)
    };
    let [input, weights] = shapes.map(&mut draw);
    let slopes = draw([rows, kernel.outputs()]).autodiff();
    let [fused, composed] = [apply, Operation::composed].map(|run| {
        let [input, weights] = [&input, &weights].map(|it| it.clone().autodiff().require_grad());
        let output = run(kernel, input.clone(), weights.clone());
        let gradients = (output.clone() * slopes.clone()).sum().backward();
        [output.inner(), input.grad(&gradients).unwrap(), weights.grad(&gradients).unwrap()]
            .map(|tensor| values(tensor).unwrap())
    });
    assert_eq!(values(apply(kernel, input, weights)).unwrap(), fused[0]);
    for (part, (ours, burns)) in fused.iter().zip(composed).enumerate() {
        assert_eq!(ours.len(), burns.len());
        for (a, b) in ours.iter().zip(burns) {
            assert!(
                (a - b).abs() < 1e-4 * (1.0 + b.abs()),
                "part {part} of {kernel:?}: {a}, not {b}"
            );
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 40,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..Default::default()
    })]

    #[test]
    fn dense(rows in 1..20_usize, inputs in 1..150_usize, outputs in 1..80_usize, has_relu: bool) {
        check(&Dense { inputs, outputs, has_relu }, rows);
    }

    #[test]
    fn embedding(rows in 1..9_usize, steps in prop::collection::vec(1..7_usize, 1..5), size in 1..40_usize) {
        check(&Embedding { steps, size }, rows);
    }

    #[test]
    fn convolution(
        rows in 1..30_usize, length in 1..24_usize, channels in 1..6_usize, filters in 1..20_usize,
        kernel in 1..6_usize,
    ) {
        check(&Convolution { length, channels, filters, kernel }, rows);
    }

    #[test]
    fn max_pool(lengths in prop::collection::vec(1..7_usize, 1..6), inputs in 1..20_usize, outputs in 1..40_usize) {
        let dense = Dense { inputs, outputs, has_relu: true };
        let (shapes, rows) = ([[lengths.iter().sum(), inputs], dense.shape()], lengths.len());
        compare(&MaxPool { dense, lengths }, shapes, rows);
    }

    #[test]
    fn attention(
        lengths in prop::collection::vec(1..14_usize, 1..5), steps in 1..8_usize, heads in 1..5_usize,
        head_size in 1..20_usize,
    ) {
        let (rows, size) = (lengths.len() * steps, heads * head_size);
        let shapes = [[rows, size], [lengths.iter().sum(), 2 * size]];
        compare(&Attention { lengths, steps, heads, head_size }, shapes, rows);
    }

    #[test]
    fn nt_xent(rows in 1..70_usize, size in 2..20_usize, temperature in 0.1..1.0_f32) {
        compare(&NtXent { size, temperature }, [[rows, size]; 2], 1);
    }

    #[test]
    fn lstm(rows in 1..9_usize, steps in 1..6_usize, size in 1..9_usize, hidden in 1..40_usize) {
        check(&Lstm { steps, size, hidden }, rows);
    }
}
