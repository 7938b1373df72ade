"""Programs on the topics of Hugging Face's guides, with small models of random weights."""

import pytest
from comparing import compared, integers, normal, tf, train

tf_keras = pytest.importorskip("tf_keras")
transformers = pytest.importorskip("transformers")

ENCODER = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
TOKENS = {"vocab_size": 30, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
TRANSLATOR = {"d_model": 8, "decoder_start_token_id": 1, "init_std": 0.5, **TOKENS} | {
    f"{side}_{name}": size
    for side in ("encoder", "decoder")
    for name, size in (("layers", 1), ("attention_heads", 2), ("ffn_dim", 8))
}
GPT2 = {"n_embd": 8, "n_layer": 1, "n_head": 2, "initializer_range": 0.5, **TOKENS}


def make(name, **options):
    tf_keras.utils.set_random_seed(0)
    kind = getattr(transformers, name)
    model = kind(kind.config_class(**options))
    model.build_in_name_scope()
    return model


def generate(decorate, model, **options):
    ids = integers(27, 2, 4) + 3
    return decorate(lambda ids: model.generate(ids, attention_mask=tf.ones_like(ids), max_new_tokens=5, **options))(ids)


@compared
def test_fine_tuning_a_classifier(decorate):
    model = make("TFBertForSequenceClassification", **ENCODER, **TOKENS)
    optimizer, _ = transformers.create_optimizer(0.01, 10, 2, weight_decay_rate=0.01)
    return train(decorate, model, optimizer, lambda x, y: model(x, labels=y).loss, integers(30, 2, 5), integers(2, 2))


@compared
def test_masked_language_modelling(decorate):
    model = make("TFRobertaForMaskedLM", **ENCODER, **TOKENS)
    labels = tf.where(integers(2, 2, 5) > 0, integers(30, 2, 5), -100)
    return train(
        decorate, model, tf_keras.optimizers.Adam(), lambda x: model(x, labels=labels).loss, integers(30, 2, 5)
    )


@compared
def test_sampling_with_top_k_and_top_p(decorate):
    options = {"do_sample": True, "top_k": 8, "top_p": 0.9, "temperature": 0.7, "repetition_penalty": 1.3}
    return generate(decorate, make("TFGPT2LMHeadModel", **GPT2), seed=(1, 2), **options)


@compared
def test_contrastive_search(decorate):
    return generate(decorate, make("TFGPT2LMHeadModel", **GPT2), penalty_alpha=0.6, top_k=3)


@compared
def test_summarizing_with_beams(decorate):
    model = make("TFBartForConditionalGeneration", **TRANSLATOR)
    return generate(decorate, model, num_beams=2, min_length=3, length_penalty=2.0, bad_words_ids=[[5], [6, 7]])


@compared
def test_transcribing_speech(decorate):
    sizes = {"num_mel_bins": 4, "max_source_positions": 5, "max_target_positions": 12, "begin_suppress_tokens": [3]}
    model = make("TFWhisperForConditionalGeneration", **TRANSLATOR, **sizes)
    return decorate(lambda mel: model.generate(mel, max_new_tokens=4))(normal(2, 4, 10))


@compared
def test_vision_transformer_at_another_size(decorate):
    model = make("TFViTForImageClassification", image_size=8, patch_size=4, **ENCODER)

    def loss(images):
        return model(images, labels=tf.constant([0, 1]), interpolate_pos_encoding=True).loss

    return train(decorate, model, tf_keras.optimizers.SGD(momentum=0.9), loss, normal(2, 3, 12, 12))


@compared
def test_speech_features(decorate):
    sizes = {"conv_dim": [4, 4], "conv_stride": [2, 2], "conv_kernel": [3, 3], "num_conv_pos_embeddings": 4}
    model = make("TFWav2Vec2ForCTC", num_conv_pos_embedding_groups=2, **sizes, **ENCODER, **TOKENS)
    return decorate(lambda sound: model(sound).logits)(normal(2, 60))
