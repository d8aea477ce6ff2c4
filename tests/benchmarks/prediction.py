"""Print the prediction benchmark table: python -m tests.benchmarks.prediction"""

import time
from dataclasses import replace

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

from desktop_app import api
from desktop_app.loading import samples
from desktop_app.model.synthetic import CallSampleOptions, CommunityOptions
from desktop_app.project import edits
from tests.support.public_data import DATA_DIRECTORY, load_public_network

DAY_42 = "2004-05-27T14:56:01Z"


def print_result(task, method, score, reference, target=None):
    status = "" if target is None else "met" if score >= target else "MISSED"
    target_text = "" if target is None else f"≥ {target}"
    digits = 1 if score > 1 else 3
    print(f"| {task} | `{method}` | {score:.{digits}f} | {reference} | {target_text} {status} |", flush=True)


def infer_hidden_labels(project, is_labelled, method, **options):
    masked_project = replace(project, hidden_nodes=np.flatnonzero(~is_labelled))
    return api.infer(masked_project, method=method, **options)


def compute_accuracy(project, is_labelled, is_scored, method):
    is_correct = infer_hidden_labels(project, is_labelled, method)["predicted"] == project.labels.to_text()
    return 100 * is_correct.filter(is_scored).mean()


def has_even_id(project):
    return project.network.ids.cast(int).to_numpy() % 2 == 0


def run_citation_benchmark():
    for name, netkit_accuracy, target in [("cora", 71.4, 74), ("citeseer", 51.3, 51), ("pubmed", 71.3, 73)]:
        project = load_public_network(name, features="none")
        is_train, is_test = (
            (project.network.find_column("split") == split).fill_null(False).to_numpy() for split in ("train", "test")
        )
        for method in ("wvrn+relaxation", "auto"):
            score = compute_accuracy(project, is_train, is_test, method)
            print_result(
                f"{name}, standard split, accuracy",
                method,
                score,
                f"NetKit {netkit_accuracy}",
                target if method == "auto" else round(netkit_accuracy - 1, 1),
            )
    cora, task = load_public_network("cora", features="none"), "cora, half known, accuracy"
    for name, netkit_accuracy in [("wvrn", 84.3), ("cdrn", 82.9), ("nbc", 79.5), ("nlb", 83.0)]:
        method = f"{name}+relaxation"
        score = compute_accuracy(cora, has_even_id(cora), ~has_even_id(cora), method)
        print_result(task, method, score, f"NetKit {netkit_accuracy}", round(netkit_accuracy - 1.5, 1))
    print_result(task, "auto", compute_accuracy(cora, has_even_id(cora), ~has_even_id(cora), "auto"), "", 85)


def measure_word_inference(name, word_count=None):
    """Return the standard-split accuracy of `auto` with the first `word_count` words, and its CPU seconds."""
    directory = DATA_DIRECTORY / "networks" / name
    words = pl.read_parquet(directory / "words.parquet")
    word_names = words.columns[1:][:word_count]
    members = pl.read_csv(directory / "members.csv")
    project = api.load(directory / "ties.csv", members.drop("split").join(words.select("id", *word_names), on="id"))
    node_ids = project.network.ids.cast(int)
    is_train, is_test = (
        node_ids.is_in(members.filter(split=split)["id"].to_list()).to_numpy() for split in ("train", "test")
    )
    start_time = time.process_time()
    return compute_accuracy(project, is_train, is_test, "auto"), time.process_time() - start_time


def run_word_benchmark():
    seconds = {}
    for name, gcn_accuracy, target in [("citeseer", 70.3, 72), ("cora", 81.5, 82)]:
        score, seconds[name] = measure_word_inference(name)
        print_result(f"{name} with words, standard split, accuracy", "auto", score, f"GCN {gcn_accuracy}", target)
    time_ratio = seconds["cora"] / measure_word_inference("cora", 100)[1]
    print(f"| cora, time with 1,433 words against 100 | `auto` | {time_ratio:.2f}× | | ≤ 1.5× |", flush=True)


def run_few_labels_benchmark():
    for name, reference, target in [("cora", 58, 57), ("pubmed", 66, 63)]:
        project = load_public_network(name, features="none")
        scores = []
        for seed in range(20):
            order = np.random.default_rng(seed).permutation(project.network.size)
            is_labelled = np.zeros(len(order), bool)
            for code in range(len(project.labels.classes)):
                is_labelled[order[project.labels.codes[order] == code][:3]] = True
            scores.append(compute_accuracy(project, is_labelled, ~is_labelled, "auto"))
        task = f"{name}, 3 labels a class, 20 draws, accuracy"
        print_result(task, "auto", np.mean(scores), f"Poisson learning {reference}", target)


def run_adoption_benchmark():
    project = load_public_network("korean-adoption", features=["age", "sons", "daughters"])
    scores = infer_hidden_labels(project, has_even_id(project), "auto")["p_1"].to_numpy()
    auc = roc_auc_score(project.labels.has_churned[~has_even_id(project)], scores[~has_even_id(project)])
    print_result("korean-adoption, half known, AUC", "auto", auc, "columns alone 0.707", 0.75)


def run_student_churn_benchmark():
    project = load_public_network("student-churn")
    period = project.network.find_column("churn_period").to_numpy()
    scores = api.forecast(project, cutoff="2")
    churns_later = period[project.network.find_node_indices(scores["id"])] == 2
    auc = roc_auc_score(churns_later, scores["risk"])
    print_result("student-churn, period 2, AUC", "forecast", auc, "neighbour share 0.684", 0.68)


def run_message_log_benchmark():
    table, _ = api.evaluate(load_public_network("college-messages"), ["auto"], cutoff=DAY_42, gap=14)
    print_result("college-messages, day 42, gap 14, AUC", "forecast", table["auc"][0], "recency 0.753", 0.81)


def run_heterophily_benchmark():
    project = edits.hide_label_sample(samples.generate_community_sample(CommunityOptions(3_000, alike=0.15), 1), 0.7)
    for method, target in [("wvrn+relaxation", None), ("belief", 0.85), ("auto", 0.85)]:
        scores = api.infer(project, method=method)["p_churned"].to_numpy()[project.hidden_nodes]
        auc = roc_auc_score(project.labels.has_churned[project.hidden_nodes], scores)
        print_result("generated, opposites attract, AUC", method, auc, "", target)


def run_shuffled_labels_benchmark():
    projects = {name: load_public_network(name) for name in ("cora", "korean-adoption", "student-churn")}
    projects["college-messages"] = load_public_network("college-messages", cutoff=DAY_42, gap=14)
    for name, project in projects.items():
        table, _ = api.evaluate(project, ["auto", "belief", "flat", "flat-trees"], grid=True, shuffle_labels=True)
        auc_range = f"{table['auc'].min():.3f} to {table['auc'].max():.3f}"
        noise = (table["auc_high"] - table["auc_low"]).max() / 2
        print(f"| {name}, shuffled, AUC | all {len(table)} | {auc_range} | noise ± {noise:.3f} | 0.5 |", flush=True)


def run_verdict_benchmark():
    for effect in (CallSampleOptions.network_effect, 0.0):
        options = [CallSampleOptions(5_000, network_effect=effect)] * 5
        verdicts = [
            api.evaluate(samples.generate_call_sample(sample_options, seed))[1]
            for seed, sample_options in enumerate(options)
        ]
        positive_count = sum("helps here" in verdict for verdict in verdicts)
        task = f"generated calls, network part {effect:.0%}"
        print(f"| {task} | verdict | “helps” in {positive_count} of 5 seeds | | |", flush=True)


if __name__ == "__main__":
    print("| Data, task | Method | Result | Reference | Target |\n|---|---|---|---|---|")
    for benchmark in (
        run_citation_benchmark,
        run_word_benchmark,
        run_few_labels_benchmark,
        run_adoption_benchmark,
        run_student_churn_benchmark,
        run_message_log_benchmark,
        run_heterophily_benchmark,
        run_shuffled_labels_benchmark,
        run_verdict_benchmark,
    ):
        benchmark()
