//! The panels for a run's uncertainty, and for whether its balance closes.

use notation::{Units, input_label, input_labels, item_label, percent};
use thermo::insight::{Closure, Uncertainty};

use crate::view::{Block, Cell, Panel, Table, Tone};

fn unstated_note(unstated: &[String]) -> Option<Block> {
    let text = format!("These state no accuracy, and count as exact: {}.", input_labels(unstated));
    (!unstated.is_empty()).then_some(Block::Text(text))
}

fn interval(uncertainty: &Uncertainty, units: Units) -> Vec<Block> {
    let Some((half, largest)) = uncertainty.plus_minus.zip(uncertainty.contributions.first())
    else {
        return vec![Block::empty(
            "No input states its accuracy yet. Give the sensors' under Set-up, and the constants' in the dataset.",
        )];
    };
    let verdict = format!(
        "The efficiency is {} ± {:.2} points, 19 times in 20. {} contributes most.",
        percent(uncertainty.efficiency),
        100.0 * half,
        input_label(&largest.input)
    );
    let rows = uncertainty.contributions.iter().map(|one| {
        let effect = format!("± {:.2} points", 100.0 * one.effect.abs());
        [
            Cell::Text(input_label(&one.input)),
            Cell::Number(format!("± {}", units.difference(&one.input, one.accuracy))),
            Cell::Number(effect),
            Cell::Progress(one.share),
        ]
    });
    let table = Table::new(["Input", "Accuracy", "Effect", "Share"], rows);
    let mut blocks = vec![Block::Note(Tone::Plain, verdict), Block::Table(table)];
    blocks.extend(unstated_note(&uncertainty.unstated));
    blocks
}

fn closure(closure: &Closure, units: Units) -> Vec<Block> {
    let gap = format!(
        "{} is unaccounted, and the accuracies explain ± {}.",
        units.power(closure.unaccounted),
        units.power(closure.tolerance)
    );
    if closure.closes {
        return vec![Block::Note(Tone::Good, format!("Yes. {gap}"))];
    }
    let suspects = closure.suspects.iter().map(|suspect| {
        let [measured, would_be] = [suspect.measured, suspect.would_be]
            .map(|value| Cell::Number(units.input(&suspect.input, value)));
        let ratio = Cell::Number(format!("{:.1} ×", suspect.times_accuracy));
        [Cell::Text(input_label(&suspect.input)), measured, would_be, ratio]
    });
    let mut blocks = vec![
        Block::Note(Tone::Warning, format!("No. {gap}")),
        Block::text(
            "One equation cannot tell which input is wrong. Each of these could explain it alone; the first would be the least far off for its accuracy.",
        ),
        Table::new(["Suspect", "Reads", "Would be", "Of its accuracy"], suspects)
            .or_empty_text("No single input could explain it."),
    ];
    if let Some(reconciled) = &closure.reconciled {
        let values = reconciled.adjustments.iter().map(|one| {
            format!("{} {}", input_label(&one.input), units.input(&one.input, one.reconciled))
        });
        blocks.push(Block::Text(format!(
            "Spread over all by their accuracies, the gap gives an efficiency of {}, with {}.",
            percent(reconciled.efficiency),
            Vec::from_iter(values).join("; ")
        )));
    }
    if !closure.losses_left_out.is_empty() {
        let losses: Vec<_> = closure.losses_left_out.iter().map(|name| item_label(name)).collect();
        let lead = "Losses that this balance leaves out would show as unaccounted too";
        blocks.push(Block::Text(format!("{lead}: {}.", losses.join(", "))));
    }
    blocks.extend(unstated_note(&closure.unstated));
    blocks
}

pub fn panels(uncertainty: &Uncertainty, units: Units) -> Vec<Panel> {
    let how_sure = Panel::new("How sure is it?", interval(uncertainty, units));
    let Some(test) = &uncertainty.closure else { return vec![how_sure] };
    vec![how_sure.half(), Panel::new("Does the balance close?", closure(test, units)).half()]
}
