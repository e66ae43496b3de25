import pandas as pd
import pytest

from sxml import SxmlConfig, Tag, parse_message
from sxml.batch import file_stats, parse_many, parse_table, read_rows
from tests.batch.logs import CONFIG, chat, extracted, outcomes

ASK = "Reply like <answer>Paris</answer>. Peru?"
# The start, a user's turn, the header of the model's, and its end.
TEMPLATES = {
    "chatml": (
        "<|im_start|>system\nS<|im_end|>\n",
        "<|im_start|>user\n%s<|im_end|>\n",
        "<|im_start|>assistant\n",
        "<|im_end|>\n",
    ),
    "padded": (
        "<|endoftext|>" * 3,
        "<|im_start|>user\r\n%s<|im_end|>",
        "<|im_start|>assistant\r\n",
        "<|im_end|><|endoftext|>",
    ),
    "phi4": ("", "<|im_start|>user<|im_sep|>%s<|im_end|>", "<|im_start|>assistant<|im_sep|>", "<|im_end|>"),
    "llama3": (
        "<|begin_of_text|>",
        "<|start_header_id|>user<|end_header_id|>\n\n%s<|eot_id|>",
        "<|start_header_id|>assistant<|end_header_id|>\n\n",
        "<|eot_id|>",
    ),
    "llama4": (
        "",
        "<|header_start|>user<|header_end|>\n\n%s<|eot|>",
        "<|header_start|>assistant<|header_end|>\n\n",
        "<|eot|>",
    ),
    "llama2": ("", "<s>[INST] <<SYS>>\nS\n<</SYS>>\n\n%s ", "[/INST] ", " </s>"),
    "mistral": ("", "[INST]%s", "[/INST]", "</s>"),
    "gemma": ("<bos>", "<start_of_turn>user\n%s<end_of_turn>\n", "<start_of_turn>model\n", "<end_of_turn>\n"),
    "deepseek": (
        "<｜begin▁of▁sentence｜>Say <answer>no</answer>",
        "<｜User｜>%s `x`",
        "<｜Assistant｜>",
        "<｜end▁of▁sentence｜>",
    ),
    "phi3": ("", "<|user|>\n%s<|end|>\n", "<|assistant|>\n", "<|end|>\n"),
    "glm": ("[gMASK]<sop>", "<|user|>\n%s", "<|assistant|>\n", ""),
    "cohere": (
        "<BOS_TOKEN>",
        "<|START_OF_TURN_TOKEN|><|USER_TOKEN|>%s<|END_OF_TURN_TOKEN|>",
        "<|START_OF_TURN_TOKEN|><|CHATBOT_TOKEN|>",
        "<|END_OF_TURN_TOKEN|>",
    ),
    "minimax": ("]~!b[", "]~b]user\n%s[e~[\n", "]~b]ai\n", "[e~[\n"),
    "no-tokens": ("system\nS", "\nuser\n%s", "\nassistant\n", ""),
    "no-tokens-crlf": ("system\r\nS", "\r\nuser\r\n%s", "\r\nassistant\r\n", ""),
    "human": ("", "\n\nHuman: %s", "\n\nAssistant: ", ""),
    "orca": ("### System:\nS\n\n", "### User:\n%s\n\n", "### Assistant:\n", "</s>"),
    "openchat": ("", "GPT4 Correct User: %s<|end_of_turn|>", "GPT4 Correct Assistant: ", "<|end_of_turn|>"),
    "oasst": ("", "<|prompter|>%s<|endoftext|>", "<|assistant|>", "<|endoftext|>"),
    "r1-zero": (
        "A conversation between User and Assistant. <answer>here</answer>.",
        "\nUser: %s",
        "\nAssistant: ",
        "",
    ),
}


def rendered(name, *replies):
    start, user, header, end = TEMPLATES[name]
    return start + end.join(user % ASK + header + reply for reply in replies)


@pytest.mark.parametrize("name", TEMPLATES)
@pytest.mark.parametrize("is_ended", [False, True])
def test_a_transcript_gives_the_models_turns(log, name, is_ended):
    text = rendered(name, "a<answer>Quito</answer>", "b<answer>Lima</answer>") + TEMPLATES[name][3] * is_ended
    for path, field in [
        (log([{"out": text}]), "out"),
        (log([{"choices": [{"text": text}]}], "echo.jsonl"), None),
    ]:
        rows = extracted(path, field=field)
        assert [(row["text"], row["answer"], row["errors"]) for row in rows] == [
            ("a", ["Quito"], []),
            ("b", ["Lima"], []),
        ]


def test_every_entry_point_reads_a_transcript_alike(log, tmp_path):
    text = rendered(
        "chatml", "<answer>1</answer></answer>", "<think><answer>0</answer></think><answer>2</answer>"
    )
    table = parse_table(pd.DataFrame({"out": [text]}), CONFIG, field="out", extract=True)
    assert table["answer"].to_pylist() == [["1"], ["2"]]
    (plain := tmp_path / "chat.txt").write_bytes(text.encode())
    assert [row["answer"] for row in extracted(plain)] == [["1"], ["2"]]
    counts = file_stats(log([{"out": text}]), CONFIG, field="out").to_dict()["tags"]["answer"]
    assert (counts["texts"], counts["repeated"]) == (2, 0)
    [events] = parse_many([text], CONFIG)
    assert [text[one.content_start : one.content_end] for one in events.find_all("answer")] == ["1", "0", "2"]
    assert text.startswith("</answer><|im_end|>", events.errors[0].offset)


def test_the_finish_reason_is_that_of_the_last_turn(log):
    path = log([{"out": rendered("llama3", "<answer>1", "<answer>2"), "finish_reason": "length"}])
    rows = extracted(path, SxmlConfig([Tag("answer", unclosed="close")]), field="out")
    assert outcomes(rows) == [(1, ["1"]), (1, "unclosed")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"<|im_start|>user\n{ASK}<|im_end|>", ["no_text"]),
        (rendered("chatml", "<answer>example</answer>", ""), [["example"], []]),
        (f"{ASK}<|im_end|>\n<|im_start|>assistant\n<answer>1</answer>", [["1"]]),
        (f"{ASK}<｜Assistant｜><answer>1</answer>", [["1"]]),
        ("<answer>1</answer><|im_end|>\n" + rendered("phi4", "<answer>2</answer>"), [["1"], ["2"]]),
        (
            f"[INST]?[/INST]<answer>1</answer></s>[TOOL_RESULTS]{ASK}[/TOOL_RESULTS]<answer>2</answer>",
            [["1"], ["2"]],
        ),
        (rendered("chatml", "<|im_start|>think\nhm<|im_start|>answer\n<answer>1</answer>"), [["1"]]),
        (rendered("chatml", f"So:\n```\n{rendered('chatml', '')}```\nSee?"), [["Paris"]]),
        (f"<answer>1</answer><|im_end|>\n<|im_start|>user\n{ASK}<|im_end|>", [["1"]]),
        (f"<answer>1</answer><|eot_id|><|start_header_id|>user<|end_header_id|>\n\n{ASK}", [["1"]]),
        (f"User: {ASK}\nAssistant: <answer>1</answer>", ["ambiguous_transcript"]),
    ],
)
def test_transcripts_that_are_partial_or_odd(log, text, expected):
    assert [outcome for _, outcome in outcomes(extracted(log([{"out": text}]), field="out"))] == expected


@pytest.mark.parametrize(
    "text",
    [
        "A turn starts with <|im_start|>user and the reply with <|im_start|>assistant.",
        "Write `<|user|>`, then `<|assistant|>`.",
        "So:\n```\nhi<|im_end|>\n<|im_start|>assistant\n```",
        "Done.<|user|>",
        "User: Hello.\nAssistant: Hi.",
        "user\nis the name of the table",
        '<tool_call>{"name": "f", "arguments": {"s": "a<|im_end|><|im_start|>assistant"}}</tool_call>',
        "<parameter=s>\na<|im_end|>\n<|im_start|>assistant\n</parameter>",
    ],
)
def test_a_text_that_only_speaks_of_turns_stays_whole(log, text):
    [row] = extracted(log([{"out": text}]), field="out")
    assert (row["text"], row["errors"]) == (text, [])


@pytest.mark.parametrize("field", [None, "choices[0].message.content"])
def test_what_a_message_says_is_the_models_own(log, field):
    [row] = extracted(log([chat(rendered("chatml", "Hi."))]), field=field)
    assert row["answer"] == ["Paris"]


def test_the_messages_of_a_harmony_turn_stay_together(log):
    thought = "<|channel|>analysis<|message|><answer>0</answer><|end|><|start|>assistant"
    call = ' to=functions.f<|channel|>commentary json<|message|>{"a": 1}<|call|>'
    final = "<|channel|>final<|message|><answer>1</answer><|return|>"
    result = f"<|start|>functions.f to=assistant<|channel|>commentary<|message|>{ASK}<|end|>"
    text = f"<|start|>user<|message|>{ASK}<|end|><|start|>assistant{thought}{call}"
    text += f"{result}<|start|>assistant{final}"
    path = log([{"out": text}, {"out": thought + final}])
    assert outcomes(extracted(path, field="out")) == [(1, []), (1, ["1"]), (2, ["1"])]
    first, second, alone = read_rows(path, field="out", dialect="harmony")
    assert (first["reasoning"], first["tool_calls"][0]["arguments"]) == ("<answer>0</answer>", {"a": 1})
    assert second["content"] == alone["content"] == parse_message(final, "harmony").content


@pytest.mark.parametrize(
    "form", ["User: %s\nAssistant: ", "user: %s\nassistant: ", "System: %s\nUser: ?\nAI: "]
)
def test_a_plain_dialogue_gives_the_models_lines_with_a_doubt(log, form):
    [row] = extracted(log([{"out": form % ASK + "<answer>Lima</answer>"}]), field="out")
    assert (row["answer"], row["errors"][0]["kind"]) == (["Lima"], "ambiguous_transcript")
