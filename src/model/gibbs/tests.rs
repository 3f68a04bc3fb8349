use super::dice::Dice;
use super::posterior::Posterior;
use super::{Gibbs, Site};
use crate::model::channel::Channel;
use crate::model::instance::Instance;
use crate::model::planted::{Factor, Layer, Model, Stack, Top};
use crate::model::prior::Prior;
use crate::model::side::SideChannel;
use crate::random::Key;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn priors(rank: usize) -> impl Strategy<Value = Prior> {
    let all = [Prior::rademacher, Prior::one_hot, Prior::gaussian, |rank| Prior::sparse(rank, 0.4)];
    prop::sample::select(all.map(|prior| prior(rank)).to_vec())
}

fn layers(observed: bool) -> impl Strategy<Value = Layer> {
    let last = if observed { Channel::Committee } else { Channel::Linear { snr: 2.0, noise: 0.0 } };
    let probit = |noise| Channel::Probit { snr: 2.0, noise };
    let channels = vec![Channel::Linear { snr: 2.0, noise: 0.5 }, probit(0.5), probit(0.0), last];
    (0.5..2.0, prop::sample::select(channels)).prop_map(|(alpha, channel)| Layer { alpha, channel })
}

fn models(rank: usize) -> impl Strategy<Value = Model> {
    let tops = prop_oneof![layers(true).prop_map(Top::Output), Just(Top::Spike { order: 2, snr: 2.0 })];
    let stacks = (priors(rank), prop::collection::vec(layers(false), 0..3), tops, 0..3usize);
    let factors = (0.5..2.0, priors(rank)).prop_map(|(alpha, prior)| Factor { alpha, prior });
    prop_oneof![
        3 => stacks.prop_map(|(prior, hidden, top, studied)| {
            Model::Stack(Stack { prior, studied: studied.min(hidden.len()), hidden, top })
        }),
        1 => (priors(rank), 2..6usize).prop_map(|(prior, order)| {
            Model::Stack(Stack { prior, hidden: Vec::new(), top: Top::Spike { order, snr: 2.0 }, studied: 0 })
        }),
        1 => prop::collection::vec(factors, 2..5).prop_map(|factors| Model::Asymmetric { factors, snr: 2.0 }),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn energy_changes_add_up_to_the_energy(model in (1..4usize).prop_flat_map(models), n in 1..7usize, seed: u64) {
        let (key, rank) = (Key { seed, sample: 0 }, model.rank());
        let instance = Instance::draw(&model, &SideChannel { strength: 0.1, ..SideChannel::default() }, n, key);
        let (mut posterior, mut dice) = (Posterior::new(&model, &instance), Dice::new(key, 0));
        let mut energy = posterior.reset(&posterior.state_of(instance.signal.as_ref().unwrap()));
        prop_assert_eq!(energy.violations, 0.0);
        for step in 1..60 {
            let group = dice.below(posterior.groups().len());
            let (row, column) = (dice.below(posterior.groups()[group].rows), dice.below(rank));
            let mut value = posterior.groups()[group].prior.draw(Key { seed, sample: step }, 0, 1);
            let site = Site { group, row, column: if step % 2 == 0 { 0 } else { column } };
            value.truncate(if step % 2 == 0 { rank } else { 1 });
            let gain = posterior.propose(site, &value);
            if dice.uniform() < 0.6 {
                posterior.accept(site, &value);
                energy += gain;
            }
            energy.soft += posterior.jump(0.3, &mut dice);
        }
        let fresh = posterior.clone().reset(&posterior.state());
        prop_assert_eq!(energy.violations, fresh.violations);
        prop_assert!((energy.soft - fresh.soft).abs() < 1e-9 * (1.0 + fresh.soft.abs()), "{energy:?} {fresh:?}");

        // The global moves are symmetries: the rows that are observed have the same energy.
        if model.studied().len() == model.ratios().len() {
            let mut observed = Vec::new();
            posterior.observe(&mut observed);
            let mut rest = observed.as_slice();
            let state: Vec<_> = model.rows(n).iter().map(|rows| rest.split_off(..rows * rank).unwrap().to_vec()).collect();
            let turned = Posterior::new(&model, &instance).reset(&state);
            prop_assert_eq!(turned.violations, fresh.violations);
            prop_assert!((turned.soft - fresh.soft).abs() < 1e-9 * (1.0 + fresh.soft.abs()), "{turned:?} {fresh:?}");
        }
    }
}
