"""The figures of docs/live.md. Run from the project's root, as `python -m tests.benchmarks.live WHAT ...`:

accuracy RUN RAW [STEP...]  `evaluate` against the decisions at the ends of the same trials
same RUN FILE SUBJECT  a replay through LSL, in several chunkings, against `predict --step`
step FOLDER [MODEL]  processor time per step against a plain loop, at 64 channels and 1000 Hz
latency FOLDER [MODEL [noisy]]  from an outlet's last sample to a reader of the probabilities, all on one core
soak RUN SUBJECT FILE  an hour of signal, played fast, with the source killed three times
"""

import os
import signal
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from scipy import signal as filters

import padacli
from padacli import cli
from padacli.epoching.cues import find_epochs, run_prefix
from padacli.evaluation.trained import TrainedModel
from padacli.jobs.batch import limited_threads
from padacli.live.lsl import library, open_outlet
from padacli.live.playback import blocks_of, only_recording
from padacli.live.stream_decoder import StreamDecoder
from padacli.recordings.cohort import find_cohort
from padacli.recordings.simulate import simulate_run, write_edf
from padacli.settings.preprocess import PreprocessSettings
from padacli.storage.run import Run
from tests.live.streams import LOOPBACK, Amplifier, listen, start, table

CAP = """
    Fp1 Fpz Fp2 AF7 AF3 AFz AF4 AF8 F7 F5 F3 F1 Fz F2 F4 F6 F8 FT7 FC5 FC3 FC1 FCz FC2 FC4 FC6 FT8 T7 C5 C3 C1 Cz C2
    C4 C6 T8 TP7 CP5 CP3 CP1 CPz CP2 CP4 CP6 TP8 P7 P5 P3 P1 Pz P2 P4 P6 P8 PO7 PO3 POz PO4 PO8 O1 Oz O2 Iz T9 T10
""".split()
RATE = 1000
STEP = 0.25


def call(*arguments):
    assert cli.call(list(map(str, arguments))) == 0


def accuracy(run, raw, *steps):
    """With a window that ends exactly with each test trial, and at the nearest step of each size given."""
    cohort = find_cohort(raw, PreprocessSettings())
    scores = defaultdict(list)
    for record in Run(Path(run)).records().values():
        model = TrainedModel(Run(Path(run)), record)
        test = model.trials()[1]
        offline = model.from_dataset.probabilities(test).argmax(1)
        decided = defaultdict(dict)
        for recording, ends in _trial_ends(cohort[record.subject], record, test.ids):
            samples = np.hstack([block.samples for block in blocks_of(recording)])
            if not model.decoder.is_adaptive:
                decided["exact"] |= _at_exact_ends(model.decoder, recording, samples, ends)
            for step in steps:
                decided[f"step {step}"] |= _at_nearest_steps(model.decoder, recording, samples, ends, float(step))
        scores["evaluate"].append(np.mean(offline == test.y))
        for title, own in decided.items():
            live = np.array([own.get(name, -1) for name in test.ids])  # no decision counts as wrong
            scores[title].append(np.mean(live == test.y))
            scores[f"{title}, same decision"].append(np.mean(live == offline))
    means = [f"{title} {100 * np.mean(each):.1f}" for title, each in scores.items()]
    print(f"{run}, {len(scores['evaluate'])} models:", "; ".join(means), flush=True)


def _trial_ends(sources, record, wanted):
    runs = Counter()
    for source in sources:
        for origin, recording in source.open(PreprocessSettings()):
            prefix = run_prefix(origin, runs)
            epochs = find_epochs(recording, {"": record.classes}, ())[""]
            ends = {f"{prefix}/{each.id}": each.cue / recording.sfreq + record.window[1] for each in epochs}
            if ends.keys() & wanted:
                yield recording, {name: ends[name] for name in ends if name in wanted}


def _at_exact_ends(decoder, recording, samples, ends):
    decided = {}
    for name, end in ends.items():
        stream = StreamDecoder(decoder, recording.sfreq, recording.names, step=end)
        for decision in stream.push(samples[:, : stream.samples_until_step()]):
            decided[name] = decision.probabilities.argmax()
    return decided


def _at_nearest_steps(decoder, recording, samples, ends, step):
    """A fixed model is spared the other steps."""
    stream = StreamDecoder(decoder, recording.sfreq, recording.names, step)
    last = int(recording.n_samples / recording.sfreq / step)
    wanted = {name: min(round(end / step), last) for name, end in ends.items()}
    decided = {}
    for number in range(1, last + 1):
        count = stream.samples_until_step()
        for decision in stream.push(samples[:, :count], decide=decoder.is_adaptive or number in wanted.values()):
            decided[number] = decision.probabilities.argmax()
        samples = samples[:, count:]
    return {name: decided[number] for name, number in wanted.items() if number in decided}


def same(run, path, subject):
    folder = Path(tempfile.mkdtemp())
    call("predict", run, path, "--subject", subject, "--step", STEP, "--out", folder / "offline.csv")
    expected = table(folder / "offline.csv")
    recording = only_recording(path, PreprocessSettings())
    samples = np.hstack([block.samples for block in blocks_of(recording)])
    rng = np.random.default_rng(0)
    chunkings = {"pada replay": None, "1 sample": lambda: 1, "1-500 at random": lambda: rng.integers(1, 501)}
    for index, (title, size) in enumerate(chunkings.items()):
        out = folder / f"{index}.csv"
        options = ("--subject", subject, "--stream", f"amp{index}", "--seconds", expected[-1, 0], "--out", out)
        live = start("live", run, *options, "--name", f"out{index}")
        inlet = listen(f"out{index}")
        if size is None:
            start("replay", path, "--name", f"amp{index}", "--speed", 40).wait()
        else:
            amplifier = Amplifier(f"amp{index}", recording.sfreq, recording.names)
            amplifier.wait()
            _send_in_chunks(amplifier, samples, size)
        published = []
        while live.poll() is None or inlet.samples_available:
            published += inlet.pull_chunk(0.2)[0].tolist()
        found = table(out)
        assert found.shape == expected.shape, (found.shape, expected.shape)
        in_table = np.abs(found - expected).max()
        in_stream = np.abs(np.array(published) - expected[: len(published), 1:]).max()
        print(f"{title}: {len(found)} rows off by {in_table:g}; {len(published)} read, off by {in_stream:g}")


def _send_in_chunks(amplifier, samples, size):
    """At 40 times real time, stamped by liblsl as they are pushed."""
    first = 0
    while first < samples.shape[1]:
        chunk = samples[:, first : first + size()].T
        first += len(chunk)
        time.sleep(max(0, amplifier.origin + first / amplifier.sfreq / 40 - library().local_clock()))
        amplifier.outlet.push_sample(chunk[0]) if len(chunk) == 1 else amplifier.outlet.push_chunk(chunk)


def large_signal(seed, n_trials):
    made = simulate_run(seed, n_trials, RATE)
    rng = np.random.default_rng(0)
    mixed = rng.dirichlet(np.full(len(made.brain), 0.2), len(CAP)) @ (made.brain + made.blinks)
    return mixed + np.random.default_rng(1000 + seed).normal(0, 4, mixed.shape), made.cues


def with_noisy_channels(samples):
    noisy = samples.copy()
    noisy[[26, 40]] += np.random.default_rng(0).normal(0, 200, (2, samples.shape[1]))
    return noisy


def large_run(folder, model):
    """With the default preprocessing: 4 s windows of 0.5-45 Hz, repair and ICA."""
    folder = Path(folder)
    if not (folder / "data.h5").exists():
        samples, cues = large_signal(1, 40)
        write_edf(folder / "sub-01.edf", samples, CAP, RATE, cues)
        call("preprocess", folder / "sub-01.edf", folder / "data.h5", "--split", "none")
    if model == "imagery":
        return model
    if not (folder / model).exists():
        how = ("--from", "imagery") if model == "calibrated" else ("--model", model, "--epochs", 3)
        call("train", folder / "data.h5", *how, "--out", folder / model)
    return folder / model


def step(folder, *models):
    import torch
    from braindecode.models import EEGNet

    samples = large_signal(2, 8)[0].astype(np.float32)
    sections = filters.butter(5, (0.5, 45), "bandpass", fs=RATE, output="sos")

    def plain_loop(decimation):
        network = EEGNet(n_chans=len(CAP), n_outputs=2, n_times=4 * RATE // decimation).eval()

        def plain_step(end):
            window = filters.sosfiltfilt(sections, samples[:, end - 4 * RATE : end])[:, ::decimation]
            with torch.inference_mode():
                return network(torch.from_numpy(window.astype(np.float32))[None]).softmax(-1)

        return plain_step

    def ours(model, samples):
        stream = padacli.stream_decoder(large_run(folder, model), RATE, CAP, STEP)
        stream.push(samples[:, : 4 * RATE])
        return lambda end: stream.push(samples[:, end - round(STEP * RATE) : end])[0]

    loops = {"plain loop, EEGNet at 250 Hz": plain_loop(4), "plain loop, EEGNet at 1000 Hz": plain_loop(1)}
    for model in models or ["pada"]:
        loops[model] = ours(model, samples)
        loops[f"{model}, two noisy channels"] = ours(model, with_noisy_channels(samples))
    times = defaultdict(list)
    ends = np.arange(4 * RATE, samples.shape[1], round(STEP * RATE))[1:]
    with limited_threads(1):
        for turn in np.array_split(ends, 6):  # in turns, so that all meet the same load
            for name, loop in loops.items():
                for end in turn:
                    began = time.process_time()
                    loop(end)
                    times[name].append(1000 * (time.process_time() - began))
    for name, each in times.items():
        print(f"{name}: mean {np.mean(each[5:]):.2f} ms, 99th percentile {np.percentile(each[5:], 99):.2f} ms")


def latency(folder, model="pada", channels="sound", seconds=64):
    """In real time, in chunks of 10 samples, with a step of 0.1 s. Sender, `pada live` and reader share the core."""
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    samples = large_signal(2, int(seconds) // 6)[0]
    samples = (samples if channels == "sound" else with_noisy_channels(samples)).T.astype(np.float32, order="C")
    live = start("live", large_run(folder, model), "--step", 0.1)
    inlet = listen("pada")
    outlet = open_outlet("amp", "EEG", RATE, CAP)
    outlet.wait_for_consumers(60)
    time.sleep(1)
    clock = library().local_clock
    origin = clock()
    delays = []
    for end in range(10, len(samples) + 1, 10):
        time.sleep(max(0, origin + end / RATE - clock()))
        inlet.flush()  # a shorter window gives decisions before the first that is timed
        sent = clock()
        outlet.push_chunk(samples[end - 10 : end], origin + end / RATE)
        if end % 100 == 0 and end >= 4 * RATE:
            stamp = inlet.pull_sample(5.0)[1]
            delays.append(1000 * (clock() - sent))
            assert abs(stamp - (origin + end / RATE)) < 1e-4, "the decision is of another step"
    live.send_signal(signal.SIGINT)
    live.wait()
    median, high, most = np.percentile(delays, [50, 99, 100])
    print(f"{model}: {len(delays)} steps, median {median:.1f} ms, 99th percentile {high:.1f} ms, at most {most:.1f} ms")


def soak(run, subject, path, speed=40):
    folder = Path(tempfile.mkdtemp())
    recording = only_recording(path, PreprocessSettings())
    samples = recording.read(range(len(recording.names)), 0, recording.n_samples)
    length = round(1200 * recording.sfreq)
    write_edf(
        folder / "long.edf",
        np.tile(samples, length // recording.n_samples + 1)[:, :length],
        recording.names,
        recording.sfreq,
        [],
    )
    live = start("live", run, "--subject", subject, "--stream", "amp", "--out", folder / "rows.csv")
    inlet = listen("pada")
    for life in range(4):
        player = start("replay", folder / "long.edf", "--name", "amp", "--speed", speed)
        assert inlet.pull_sample(120.0)[1], "it has not recovered"
        time.sleep(905 / speed)
        assert player.poll() is None
        player.kill()
        player.wait()
        count = 1
        while inlet.pull_sample(3.0)[1]:
            count += 1
        pages = int(Path(f"/proc/{live.pid}/statm").read_text().split()[1])
        print(f"source {life + 1}: {count} decisions read, {pages * os.sysconf('SC_PAGE_SIZE') / 1e6:.1f} MB resident")
    live.send_signal(signal.SIGINT)
    live.wait()
    steps = np.diff(table(folder / "rows.csv")[:, 0])
    print(f"{len(steps) + 1} rows, with pauses of {np.round(steps[steps > 1.5 * STEP], 1).tolist()} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        tempfile.tempdir = scratch
        Path(scratch, "lsl_api.cfg").write_text(LOOPBACK.format(session=os.getpid()))
        os.environ["LSLAPICFG"] = str(Path(scratch, "lsl_api.cfg"))
        {each.__name__: each for each in (accuracy, same, step, latency, soak)}[sys.argv[1]](*sys.argv[2:])
