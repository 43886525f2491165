# shellcheck shell=bash
# Secrets arrive in this script's environment, or in a private file that is read once.
read_secrets() {
  local entry name line
  if [[ -f $secrets_file ]]; then
    while IFS= read -r -d '' entry; do declare -g "${entry?}"; done <"$secrets_file"
    rm -f "$secrets_file"
  fi
  masks=()
  for name in "${secrets[@]}"; do
    [[ ${!name} ]] || { echo "rigrun: the secret $name is not set"; return 1; }
    environment+=("$name=${!name}")
    while read -r line; do
      line=${line%$'\r'}
      [[ ${#line} -lt 4 && $line != "${!name}" ]] || masks+=("$line")
    done < <(printf '%s\n' "${!name}")
  done
  # The longest first, as one secret may hold another.
  mapfile -t masks < <(for line in "${masks[@]}"; do printf '%s %s\n' "${#line}" "$line"; done | sort -rn | cut -d ' ' -f 2-)
}

# Whoever collects the files may not know the secrets: `invoke cancel`, or a later run that reuses a cached build.
mask_files() {
  local file
  while IFS= read -r -d '' file; do
    [[ -w ${file%/*} ]] || chmod u+w "${file%/*}"
    printf '%s\n' "${masks[@]}" | LC_ALL=C sed 's|[][\/.*^$]|\\&|g; s|.*|s/&/***/g|' | LC_ALL=C sed -i -f - "$file" ||
      ending=disk-full
  done < <(printf '%s\n' "${masks[@]}" | LC_ALL=C grep -rlsZF -f - "$attempt/files" "$attempt/service.log")
}

# Masks as it copies. Text that may be the start of a secret waits for the next chunk.
copy_output() {
  local LC_ALL=C chunk text=$1 secret length keep end
  stdbuf -o0 tr '\0' '?' | {
    while chunk=$(dd bs=64K count=1 status=none; echo .) && [[ $chunk != . ]]; do
      text+=${chunk:0:-1} keep=0
      for secret in "${masks[@]}"; do
        [[ $text != *"$secret"* ]] || text=${text//"$secret"/***}
      done
      for secret in "${masks[@]}"; do
        end=${text:${#text} > ${#secret} ? -${#secret} : 0}
        for ((length = ${#secret} - 1; length > keep; length--)); do
          [[ $end != *"${secret:0:length}" ]] || keep=$length
        done
      done
      printf %s "${text:0:${#text}-keep}" || exit 1
      text=${text:${#text}-keep}
    done
    printf %s "$text"
  }
}
