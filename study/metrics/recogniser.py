"""Whisper, decoding greedily on the CPU, so that the same audio always gives the same words."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from logging import ERROR
from typing import Any

import torch
from transformers import AutoConfig, WhisperForConditionalGeneration, WhisperProcessor
from transformers.utils import logging

from study.arrays import Audio
from study.audio.bank import levelled
from study.audio.files import resample
from study.errors import BadInput

RATE = 16000
WINDOW_S = 30
# Noise can send Whisper into a loop, whose hundreds of words would swamp a mean. Fast English
# takes 6 tokens a second, and other scripts take more.
TOKENS_PER_S = {"en": 8}
OTHER_TOKENS_PER_S = 30
UNSPACED = {"zh", "yue", "ja", "th", "lo", "my"}  # languages whose characters count as words


class Recogniser:
    def __init__(self, whisper: str) -> None:
        """From a name on huggingface.co, or a folder."""
        try:
            with _quiet():
                self._processor, self._model = _cached_or_fetched(whisper)
        except Exception as error:  # the hub's client and each file's reader have their own
            cause = str(error).strip().partition("\n")[0]
            raise BadInput(
                f"whisper: cannot load '{whisper}': {cause}\n"
                "Give the name of a Whisper model on huggingface.co, or a folder that holds one."
            ) from None
        self._multilingual = getattr(self._model.generation_config, "is_multilingual", False)

    def language(self, samples: Audio, sample_rate: int) -> str:
        """Whisper's code for it, from the first 30 s."""
        if not self._multilingual:
            return "en"
        features = self._features(samples[: WINDOW_S * sample_rate], sample_rate)
        token = self._model.detect_language(features.input_features)
        return str(self._processor.tokenizer.convert_ids_to_tokens(token.item())).strip("<|>")

    def transcribe(self, samples: Audio, sample_rate: int, language: str) -> str:
        """Past 30 s, each window starts at the last time stamp of the one before."""
        seconds = len(samples) / sample_rate
        tokens = 8 + math.ceil(seconds * TOKENS_PER_S.get(language, OTHER_TOKENS_PER_S))
        task = {"language": language, "task": "transcribe"} if self._multilingual else {}
        with _quiet(), torch.inference_mode():
            said = self._model.generate(
                **self._features(samples, sample_rate),
                **task,
                do_sample=False,
                num_beams=1,
                max_new_tokens=min(tokens, self._model.config.max_target_positions - 8),
                return_timestamps=seconds > WINDOW_S,
            )
            return str(self._processor.tokenizer.decode(said[0], skip_special_tokens=True))

    def words(self, text: str, language: str) -> list[str]:
        """By Whisper's own rules: no case or punctuation, and in English one spelling."""
        tokenizer = self._processor.tokenizer
        normalise = tokenizer.normalize if language == "en" else tokenizer.basic_normalize
        # The rules for English leave some stray full stops.
        words = [word for word in normalise(text).split() if any(map(str.isalnum, word))]
        return list("".join(words)) if language in UNSPACED else words

    def _features(self, samples: Audio, sample_rate: int) -> Any:
        samples = levelled(resample(samples, sample_rate, RATE))  # its features follow the level
        return self._processor.feature_extractor(
            samples,
            sampling_rate=RATE,
            truncation=False,
            padding="longest" if len(samples) > WINDOW_S * RATE else "max_length",
            return_attention_mask=True,
            return_tensors="pt",
        )


def _cached_or_fetched(whisper: str) -> tuple[Any, Any]:
    """The cache first: with no network, asking the hub about each file takes minutes to fail."""
    with suppress(Exception):  # the second try raises whatever is really wrong
        return _load(whisper, local_files_only=True)
    return _load(whisper, local_files_only=False)


def _load(whisper: str, local_files_only: bool) -> tuple[Any, Any]:
    config = AutoConfig.from_pretrained(whisper, local_files_only=local_files_only)
    if config.model_type != "whisper":
        raise ValueError(f"it is a {config.model_type} model")
    processor = WhisperProcessor.from_pretrained(whisper, local_files_only=local_files_only)
    model = WhisperForConditionalGeneration.from_pretrained(
        whisper, dtype=torch.float32, local_files_only=local_files_only
    )
    return processor, model


@contextmanager
def _quiet() -> Iterator[None]:
    """Without transformers' progress bars, and the advice that it gives for each utterance."""
    bars = logging.is_progress_bar_enabled()
    verbosity = logging.get_verbosity()
    logging.set_verbosity(ERROR)
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()  # type: ignore[no-untyped-call]
