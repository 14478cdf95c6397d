#!/bin/sh
# An app that logs in to DATABASE every second: for ever, or as many times as its argument says.
# Its password is in PASSWORD, in the file PASSWORD_FILE, or in URL. It is ready while its last login succeeded.
trap 'exit 0' TERM
mkdir -p /tmp/www && httpd -p 8080 -h /tmp/www

count=0
while [ "$count" != "${1:-}" ]; do
  password=$PASSWORD
  if [ -n "$PASSWORD_FILE" ]; then password=$(cat "$PASSWORD_FILE"); fi
  if [ -n "$URL" ]; then password=${URL%@*} && password=${password##*:}; fi
  role=role_$(printf %s "$password" | md5sum | cut -c 1-12)
  if PGPASSWORD=$password psql "host=$DATABASE user=$role dbname=postgres application_name=$APP" --command=''; then
    touch /tmp/www/ready
  else
    rm -f /tmp/www/ready
  fi
  count=$((count + 1))
  sleep 1 &
  wait $!
done
