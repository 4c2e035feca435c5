from dataclasses import replace

import pytest

import smallcap
from smallcap.config import TRAINING


@pytest.fixture(scope="session")
def small_decoder(colours):
    """SmallCap can't train its decoder, so this one is pretrained for longer than Violet's."""
    import violet

    training = violet.Training(epochs=25, batch_size=6, learning_rate=1e-2, schedule="linear", patience=0)
    folder = colours.with_name("frozen-decoder")
    violet.pretrain([colours], folder, violet.SmallDecoder(2, 32, 400), training, device="cpu")
    return folder


@pytest.fixture(scope="session")
def datastore(colours):
    return smallcap.index([colours], colours.with_name("datastore")).folder


@pytest.fixture(scope="session")
def train_smallcap(colours, small_decoder, datastore):
    def run(output, epochs=1, batch_size=11, **options):
        training = replace(TRAINING, epochs=epochs, batch_size=batch_size, learning_rate=1e-2)
        usual = {"datastore": datastore, "decoder": small_decoder, "reduction": 1, "device": "cpu"}
        return smallcap.train([colours], output, training=training, **usual | options)

    return run


@pytest.fixture(scope="session")
def trained(colours, train_smallcap):
    train_smallcap(colours.with_name("smallcap"), epochs=30, batch_size=6)
    return colours.with_name("smallcap")


@pytest.fixture(scope="session")
def reader(colours, train_smallcap):
    """The paper's architecture: captions in the prompt, and no copy head."""
    train_smallcap(colours.with_name("reader"), epochs=30, batch_size=6, copy_head=False)
    return colours.with_name("reader")


@pytest.fixture(scope="session", params=["siglip", "clip"])
def two_towers(request, tmp_path_factory):
    """A tiny model that embeds both images and text."""
    import torch
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    words = ["<unk>", "a", "red", "green", "blue", "square", "picture", "<end>"]
    pieces = Tokenizer(models.WordLevel({word: number for number, word in enumerate(words)}, "<unk>"))
    pieces.pre_tokenizer = pre_tokenizers.Whitespace()
    pieces.post_processor = processors.TemplateProcessing("$A <end>", special_tokens=[("<end>", 7)])
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    text = sizes | {
        "vocab_size": 8,
        "max_position_embeddings": 8,
        "bos_token_id": 7,
        "eos_token_id": 7,
        "pad_token_id": 7,
    }
    vision = sizes | {"image_size": 32, "patch_size": 8}
    folder = tmp_path_factory.mktemp(request.param)
    torch.manual_seed(1)
    if request.param == "siglip":
        model = transformers.SiglipModel(transformers.SiglipConfig(text_config=text, vision_config=vision))
        processor = transformers.SiglipImageProcessorPil(size={"height": 32, "width": 32})
    else:
        config = transformers.CLIPConfig(text_config=text, vision_config=vision, projection_dim=12)
        model = transformers.CLIPModel(config)
        processor = transformers.CLIPImageProcessorPil(size={"shortest_edge": 32}, crop_size=32)
    for part in (
        model,
        processor,
        transformers.PreTrainedTokenizerFast(tokenizer_object=pieces, pad_token="<end>"),
    ):
        part.save_pretrained(folder)
    return str(folder)
