use super::Posterior;
use crate::gibbs::measure::{Gibbs, Site};
use crate::model::tests::{MIXTURE, linear, named_channels};
use crate::model::{
    ChannelParameters, Instance, Layer, Model, NamedPrior, Observation, Prior, PriorParameters, SideChannel, Variates,
};
use crate::random::Key;
use crate::setting::Choice;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn priors(components: usize) -> impl Strategy<Value = Prior> {
    let given = PriorParameters { components, density: 0.4, mixture: &MIXTURE };
    prop::sample::select(NamedPrior::ALL.iter().map(|named| (named.build)(given)).collect::<Vec<_>>())
}

fn layers(observed: bool) -> impl Strategy<Value = Layer> {
    let named = named_channels(ChannelParameters { snr: 2.0, noise: 0.5 });
    let exact = (!observed).then_some(linear(2.0, 0.0));
    let channels: Vec<_> = named.filter(|channel| observed || channel.as_hidden().is_some()).chain(exact).collect();
    (0.5..2.0, prop::sample::select(channels)).prop_map(|(alpha, channel)| Layer { alpha, channel })
}

fn models(components: usize) -> impl Strategy<Value = Model> {
    let tops = prop_oneof![layers(true).prop_map(Observation::Layer), Just(Observation::spike(2, 2.0))];
    let stacks = (priors(components), prop::collection::vec(layers(false), 0..3), tops, 0..3usize);
    let factors = prop::collection::vec((priors(components), 0.5..2.0), 2..5).prop_map(|all| all.into_iter().unzip());
    prop_oneof![
        3 => stacks.prop_map(|(prior, hidden, top, studied)| {
            Model { first_studied: studied.min(hidden.len()), ..Model::stack(prior, hidden, top) }
        }),
        1 => (priors(components), 2..6usize).prop_map(|(prior, order)| {
            Model::stack(prior, Vec::new(), Observation::spike(order, 2.0))
        }),
        1 => factors.prop_map(|(priors, ratios)| Model::asymmetric(priors, ratios, 2.0)),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn energy_changes_add_up_to_the_energy(model in (1..4usize).prop_flat_map(models), n in 1..7usize, seed: u64) {
        let (key, components) = (Key { seed, sample: 0 }, model.components());
        let instance = Instance::draw(&model, &SideChannel { strength: 0.1, ..SideChannel::default() }, n, key);
        let (mut posterior, mut variates) = (Posterior::new(&model, &instance), Variates::new(key, 0));
        let mut energy = posterior.reset(&posterior.state_of(instance.signal.as_ref().unwrap()));
        prop_assert_eq!(energy.violations, 0.0);
        for step in 1..60 {
            let group = variates.below(posterior.groups().len());
            let (row, column) = (variates.below(posterior.groups()[group].rows), variates.below(components));
            let mut value = posterior.groups()[group].prior.draw(Key { seed, sample: step }, 0, 1);
            let site = Site { group, row, column: if step % 2 == 0 { 0 } else { column } };
            value.truncate(if step % 2 == 0 { components } else { 1 });
            let gain = posterior.propose(site, &value);
            if variates.uniform() < 0.6 {
                posterior.accept(site, &value);
                energy += gain;
            }
            energy.soft += posterior.global_move(0.3, &mut variates);
        }
        let fresh = posterior.clone().reset(&posterior.state_of(&posterior.blocks));
        prop_assert_eq!(energy.violations, fresh.violations);
        prop_assert!((energy.soft - fresh.soft).abs() < 1e-9 * (1.0 + fresh.soft.abs()), "{energy:?} {fresh:?}");

        // The global moves are symmetries: the rows that are observed have the same energy.
        if model.studied().len() == model.ratios.len() {
            let mut observed = Vec::new();
            posterior.observe(&mut observed);
            let mut rest = observed.as_slice();
            let state: Vec<_> = model.rows(n).iter().map(|rows| rest.split_off(..rows * components).unwrap().to_vec()).collect();
            let turned = Posterior::new(&model, &instance).reset(&state);
            prop_assert_eq!(turned.violations, fresh.violations);
            prop_assert!((turned.soft - fresh.soft).abs() < 1e-9 * (1.0 + fresh.soft.abs()), "{turned:?} {fresh:?}");
        }
    }
}
