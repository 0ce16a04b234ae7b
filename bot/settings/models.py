"""The settings that choose the models, and say how each provider is reached."""

from typing import Annotated

from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict

from bot.settings.values import (
    Effort,
    Headers,
    Listed,
    Lowercase,
    ModelName,
    Prices,
    SettingsError,
    Token,
    Url,
    without_suffix,
)
from core.model.names import split_name

_REMEDIES = {
    "ANTHROPIC_API_KEY": "- To use it, create a key at https://console.anthropic.com, and run "
    "`worktop setup`, or put ANTHROPIC_API_KEY=… in a file named .env here.\n"
    "- For a local model, set ANTHROPIC_BASE_URL.\n"
    "- For OpenAI and servers like it, begin the model's name with openai:.\n",
    "OPENAI_API_KEY": "- To use it, run `worktop setup`, or put OPENAI_API_KEY=… in a file "
    "named .env here.\n- For a local model, set OPENAI_BASE_URL.\n",
}


class ModelSettings(BaseSettings):
    model_config = SettingsConfigDict(
        frozen=True,
        extra="ignore",
        validate_default=False,
        enable_decoding=False,
        defer_build=True,  # Only the class that joins all the parts needs a validator.
    )

    anthropic_api_key: Token = Field("", repr=False, description="The key for the model.")
    anthropic_base_url: Annotated[Url, without_suffix("/v1")] | None = Field(
        None, description="Another server of the Messages API, such as llama.cpp or a gateway."
    )
    anthropic_auth_token: Token = Field(
        "", repr=False, description="A gateway's bearer token, if there is no ANTHROPIC_API_KEY."
    )
    anthropic_workspace_id: Token = Field("", description="For a key that has no workspace.")
    anthropic_custom_headers: Headers = Field(
        {}, repr=False, description="More headers, each as Name: value, with \\n between."
    )
    openai_api_key: Token = Field("", repr=False, description="The key for openai: models.")
    openai_base_url: Url | None = Field(
        None, description="Another server of OpenAI's API, such as Azure, OpenRouter or vLLM."
    )
    openai_org_id: Token = Field("", description="The organisation, if the key has several.")
    openai_project_id: Token = Field("", description="The project, if the key has several.")
    openai_custom_headers: Headers = Field(
        {}, repr=False, description="More headers, each as Name: value, with \\n between."
    )
    azure_openai_endpoint: Url | None = Field(
        None, description="An Azure resource for openai: models, if there is no OPENAI_BASE_URL."
    )
    azure_openai_api_key: Token = Field("", repr=False, description="That resource's key.")
    aws_region: str | None = Field(None, description="The region of bedrock: models.")
    aws_bearer_token_bedrock: Token = Field("", repr=False, description="A Bedrock API key.")
    aws_profile: str | None = Field(None, description="Or a profile in ~/.aws, for Bedrock.")
    aws_access_key_id: Token = Field("", repr=False, description="Or an access key, for Bedrock.")
    aws_secret_access_key: Token = Field("", repr=False, description="That access key's secret.")
    aws_session_token: Token = Field("", repr=False, description="Its token, if it is temporary.")
    anthropic_bedrock_base_url: Url | None = Field(
        None, description="A gateway or private endpoint in front of Bedrock."
    )
    cloud_ml_region: str = Field("global", description="The region of vertex: models.")
    anthropic_vertex_project_id: str | None = Field(
        None, description="Their Google Cloud project, if not that of the credentials."
    )
    google_application_credentials: str | None = Field(
        None, description="A service account's key file, if not Google's default credentials."
    )
    anthropic_vertex_base_url: Url | None = Field(
        None, description="A gateway or private endpoint in front of Vertex AI."
    )
    model: ModelName = Field(
        "claude-sonnet-5-6",
        description="The model that does the work. It may begin with openai:, openai-responses:, "
        "bedrock: or vertex:.",
    )
    fallback_model: ModelName | None = Field(
        None, description="Takes over when the first model is overloaded or gone, or declines."
    )
    learning_model: ModelName | None = Field(
        None, description="A cheaper model for the learning call."
    )
    models: Annotated[tuple[ModelName, ...], Listed] = Field(
        (), description="Other models that /model offers to a chat."
    )
    effort: Annotated[Effort, Lowercase] | None = Field(
        None, description="How much a model reasons: low, medium, high, or another of its levels."
    )
    prices: Prices = Field(
        {},
        description="Dollars for a million tokens, each as "
        "MODEL=INPUT/OUTPUT[/CACHE_READ[/CACHE_WRITE]].",
    )

    @property
    def models_in_use(self) -> list[str]:
        names = (self.model, self.fallback_model, self.learning_model, *self.models)
        return list(dict.fromkeys(filter(None, names)))

    @property
    def has_model(self) -> bool:
        return not self.missing_key(self.model)

    def missing_key(self, model: str) -> str | None:
        """The variable that this model lacks. A cloud's SDK may find credentials of its own."""
        match split_name(model)[0]:
            case "":
                given = self.anthropic_api_key or self.anthropic_auth_token
                return None if given or self.anthropic_base_url else "ANTHROPIC_API_KEY"
            case "openai" | "openai-responses":
                url = self.openai_base_url or self.azure_openai_endpoint
                return None if url or self.openai_api_key else "OPENAI_API_KEY"
        return None

    def require_key(self) -> None:
        if key := self.missing_key(self.model):
            raise SettingsError(
                f"Worktop needs a model, and {key} is not set.\n"
                "- To see it work without one, run `worktop demo`.\n"
                f"{_REMEDIES[key]}From a checkout, write `scripts/start` in place of `worktop`."
            )
        for model in self.models_in_use:
            if key := self.missing_key(model):
                raise SettingsError(
                    f"The model {model} needs {key}. Set that, or give the model another prefix, "
                    "in WORKTOP_FALLBACK_MODEL, WORKTOP_LEARNING_MODEL or WORKTOP_MODELS."
                )
