# Three small open models on llama.cpp. scripts/serve-models.sh serves them at these addresses.
small:
  base_url: ${SMALL_URL:-http://127.0.0.1:8081/v1}
  model: smollm2-135m-instruct
  params: {temperature: 0.7, max_tokens: 96}
  price: {input: 0, output: 0}
large:
  base_url: ${LARGE_URL:-http://127.0.0.1:8082/v1}
  model: smollm2-360m-instruct
  params: {temperature: 0.7, max_tokens: 96}
  price: {input: 0, output: 0}
largest:
  base_url: ${LARGEST_URL:-http://127.0.0.1:8083/v1}
  model: smollm2-1.7b-instruct
  params: {temperature: 0.7, max_tokens: 96}
  price: {input: 0, output: 0}
